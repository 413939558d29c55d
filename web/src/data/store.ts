// What the app knows of sessions, asks and hosts. A row is only ever removed because the hub says so.
import { batch, computed, signal } from "@preact/signals";
import { explain, get, getAll, getPage, getResponse, write } from "./http";
import { persist } from "./retry";
import { signedOut } from "./signin";
import { follow } from "./stream";
import type { Ask, Change, Host, Info, Page, Session, SessionUpdate } from "./types";

/** Counts the stream's changes, to tell a reply that was overtaken by one. */
let tick = 0;

class Table<T extends { id: string }> {
  private readonly rows = new Map<string, T>();
  private readonly changedAt = new Map<string, number>();
  private readonly version = signal(0);

  get(id: string): T | undefined {
    this.version.value;
    return this.rows.get(id);
  }

  all(): T[] {
    this.version.value;
    return [...this.rows.values()];
  }

  /** Takes the stream's word. No row means that it is gone. */
  change(id: string, row?: T): void {
    this.changedAt.set(id, ++tick);
    if (row) this.rows.set(id, row);
    else this.rows.delete(id);
    this.version.value = this.version.peek() + 1;
  }

  /** Takes rows from a request, but for those that the stream changed meanwhile: it brings any later change too. */
  async load<R extends T | T[] | Page<T>>(request: Promise<R>): Promise<R> {
    const started = tick;
    const reply = await request;
    const rows = (Array.isArray(reply) ? reply : "items" in reply ? reply.items : [reply]) as T[];
    for (const row of rows) if ((this.changedAt.get(row.id) ?? 0) <= started) this.rows.set(row.id, row);
    this.version.value = this.version.peek() + 1;
    return reply;
  }
}

export const sessions = new Table<Session>();
export const asks = new Table<Ask>();
export const hosts = new Table<Host>();

export const info = signal<Info | undefined>(undefined);
export const loaded = signal(false);
export const live = signal(false);
/** Counts the times that the link has come back. What no stream covers may have changed meanwhile. */
export const reconnections = signal(0);
export const heardAt = signal<number | undefined>(undefined);
/** Why the hub will not serve this page at all. */
export const refusal = signal("");

export const time = (stamp: string): number => Date.parse(stamp);

export const openAsks = computed(() =>
  asks
    .all()
    .filter((ask) => ask.state === "open")
    .sort((a, b) => time(a.created_at) - time(b.created_at)),
);

/** Whether it takes the agent's name to tell sessions apart. */
export const mixedAgents = computed(() => new Set(sessions.all().map((s) => s.agent)).size > 1);

export const isBusy = (s: Session): boolean => ["starting", "working", "needs_you"].includes(s.status);

/** It has finished a change in a worktree, that has passed its check, and no landing of it has been tried. */
export const isReadyToLand = (s: Session): boolean =>
  !isBusy(s) &&
  (s.job?.kind !== "land" || s.job.failure?.code === "job_cancelled") &&
  !s.failure &&
  Boolean(s.worktree) &&
  s.check?.state === "passed" &&
  s.check.changes?.files !== 0;

/** Like isBusy, but for a session that has only cards about connections left, which no agent waits for. */
export function isInTurn(s: Session): boolean {
  const resting = s.status === "needs_you" && s.state !== "working" && s.queued_prompts === s.held_prompts && !s.background_tasks;
  return (
    isBusy(s) && !(resting && s.sandboxed && openAsks.value.every((ask) => ask.session !== s.id || ask.tool?.kind === "network"))
  );
}

export const newestFirst = (a: Session, b: Session): number => time(b.created_at) - time(a.created_at);

/** Where each view's next page starts; null after its last. */
export const nextPage = signal<Record<string, string | null>>({});

export async function loadSessions(view: "current" | "archived"): Promise<void> {
  const after = nextPage.peek()[view] ?? undefined;
  const page = await sessions.load(getPage("/sessions", { query: { view, limit: 50 } }, after));
  nextPage.value = { ...nextPage.peek(), [view]: page.next ?? null };
}

export const updateSession = (id: string, update: SessionUpdate): Promise<Session> =>
  sessions.load(write("patch", "/sessions/{id}", { path: { id }, body: update }));

export const control = (id: string, verb: "cancel" | "stop" | "resume" | "fork"): Promise<Session> =>
  sessions.load(
    verb === "fork"
      ? write("post", "/sessions/{id}/fork", { path: { id }, body: {} })
      : write("post", `/sessions/{id}/${verb}`, { path: { id } }),
  );

async function loadEverything(): Promise<void> {
  const [about] = await Promise.all([
    get("/info"),
    hosts.load(getAll("/hosts")),
    asks.load(getAll("/asks")),
    sessions.load(getAll("/sessions", { query: { view: "inbox" } })),
    nextPage.peek().current === undefined && loadSessions("current"),
  ]);
  batch(() => {
    info.value = about;
    loaded.value = true;
  });
}

function refused(why: unknown): void {
  live.value = false;
  if (!signedOut.value) refusal.value = explain(why);
}

function apply({ kind, session, ask, host, removed }: Change): void {
  if (session) sessions.change(session.id, session);
  if (ask) asks.change(ask.id, ask);
  if (host) hosts.change(host.id, host.revoked_at ? undefined : host);
  if (removed) {
    sessions.change(removed);
    for (const a of asks.all()) if (a.session === removed) asks.change(a.id);
  }
  if (kind === "reset") location.reload();
}

/** Why the hub can store nothing at present. */
export const hubTrouble = signal<Host["trouble"]>(undefined);

/** It outlasts a connection, as the tables do. */
let cursor: string | undefined;

/** Keeps the tables current. The stream opens before the lists are read, so nothing falls between them. */
export function connect(): () => void {
  let first = true;
  let caughtUp = false;
  return follow({
    open: (wait, transport) => getResponse("/events", { query: { after: cursor, wait }, ...transport }),
    message(name, data) {
      if (name === "trouble") hubTrouble.value = JSON.parse(data) ?? undefined;
      if (name !== "") return;
      const change: Change = JSON.parse(data);
      if (change.kind === "ready") hubTrouble.value = undefined; // said again after this, if it lasts
      if (first && !loaded.peek()) persist(loadEverything).catch(refused);
      first = false;
      cursor = change.cursor;
      caughtUp ||= change.kind === "ready";
      apply(change);
    },
    contact(heard) {
      caughtUp &&= heard;
      if (caughtUp && !live.peek() && heardAt.peek()) reconnections.value = reconnections.peek() + 1;
      live.value = caughtUp;
      if (caughtUp) heardAt.value = Date.now();
    },
    refused,
  });
}
