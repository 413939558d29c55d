import type { components } from "./api.gen";

/** The description lets a reply have further members, for later releases. With those, a misspelt one would be no error. */
export type Known<T> = T extends unknown[]
  ? Known<T[number]>[]
  : T extends object
    ? { [K in keyof T as string extends K ? (unknown extends T[K] ? never : K) : K]: Known<T[K]> }
    : T;

type Schemas = Known<components["schemas"]>;

export type Alert = Schemas["Alert"];
export type AlertTarget = Schemas["AlertTarget"];
export type Answer = Schemas["Answer"];
export type Ask = Schemas["Ask"];
export type Attachment = Schemas["Attachment"];
export type AuditCheck = Schemas["AuditCheck"];
export type AuditRow = Schemas["AuditRow"];
export type BackgroundCommand = Schemas["BackgroundCommand"];
export type BlobRef = Schemas["Blob"];
export type Capabilities = Schemas["Capabilities"];
export type Change = Schemas["Change"];
export type ChangedFile = Schemas["ChangedFile"];
export type CheckResult = Schemas["CheckResult"];
export type Delta = Schemas["Delta"];
export type Diff = Schemas["Diff"];
export type FolderEntry = Schemas["FolderEntry"];
export type Grant = Schemas["Grant"];
export type Host = Schemas["Host"];
export type Info = Schemas["Info"];
export type Invite = Schemas["Invite"];
export type Job = Schemas["Job"];
export type Join = Schemas["Join"];
export type LogEvent = Schemas["Event"];
export type MailDelivery = Schemas["MailDelivery"];
export type Match = Schemas["Match"];
export type Member = Schemas["Member"];
export type Message = Schemas["Message"];
export type Model = Schemas["Model"];
export type NewPrompt = Schemas["NewPrompt"];
export type NewSession = Schemas["NewSession"];
export type Offer = Schemas["Offer"];
export type PairCode = Schemas["PairCode"];
export type Policy = Schemas["Policy"];
export type Problem = Schemas["Problem"];
export type Prompt = Schemas["Prompt"];
export type PushSettings = Schemas["PushSubscription"];
export type Question = Schemas["Question"];
export type Release = Schemas["Release"];
export type Replay = Schemas["Replay"];
export type Queue = Schemas["Queue"];
export type Schedule = Schemas["Schedule"];
export type Role = NonNullable<Schemas["NewInvite"]["role"]>;
export type Session = Schemas["Session"];
export type SessionUpdate = Schemas["SessionUpdate"];
export type Spending = Schemas["Spending"];
export type TextFile = Schemas["File"];
export type Token = Schemas["Token"];
export type Tool = Schemas["Tool"];
export type Transcript = Schemas["Transcript"];
export type Turn = Schemas["Turn"];
export type Turns = Schemas["Turns"];
export type Usage = Schemas["Usage"];
export type User = Schemas["User"];
export type Verdict = Schemas["Verdict"];
export type Worktree = Schemas["Worktree"];

export type Page<T> = { items: T[]; next?: string };
