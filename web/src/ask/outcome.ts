// An ask in words.
import { isConnection, runsOutside } from "../data/sandbox";
import type { Answer, Ask, Session } from "../data/types";
import { splitDiff } from "../ui/diff";
import { dots, named } from "../ui/format";

export function headline(ask: Ask): string {
  if (ask.dialog?.screen) return "The terminal needs you";
  if (ask.kind === "question") return ask.questions?.length === 1 ? "A question" : `${ask.questions?.length} questions`;
  if (ask.kind === "plan") return "A plan to approve";
  if (ask.tool?.name === "budget" && ask.rule === "uncounted-budget") return "Go on outside the budget";
  if (ask.tool?.name === "budget" && ask.rule?.endsWith("-budget")) return "Go on past the budget";
  if (isConnection(ask)) return ask.rule === "private-address" ? "Connect to a private address" : "Connect to the network";
  if (runsOutside(ask)) return "Run a command outside the sandbox";
  const files = splitDiff(ask.tool?.diff).length;
  if (files > 1) return `Change ${files} files`;
  const wants: Record<string, string> = { shell: "Run a command", edit: "Change a file", read: "Read a file" };
  return (ask.tool?.name === "Write" ? "Write a whole file" : wants[ask.tool?.kind ?? ""]) ?? `Use ${ask.tool?.name}`;
}

export function verbsOf({ kind }: Ask): [no: string, yes: string] {
  if (kind === "question") return ["Decline", "Send answers"];
  return kind === "plan" ? ["Revise", "Approve"] : ["Deny", "Allow"];
}

/** An answer as the person gave it, for a screen that does not have its card. */
export function answerName(ask: Ask, { decision }: Answer, session?: Session): string {
  const about = ask.kind === "plan" ? "the plan" : (ask.questions?.[0]?.prompt ?? ask.tool?.summary ?? headline(ask));
  return dots(`${verbsOf(ask)[decision === "allow" ? 1 : 0]}: ${about.slice(0, 200)}`, named(session));
}

export type Outcome = { tone: "wait" | "good" | "plain" | "warn"; text: string };

export function outcomeOf(ask: Ask, hostOffline = false): Outcome {
  const allowed = ask.answer?.decision === "allow";
  const verb = ask.kind === "question" ? (allowed ? "Answered" : "Declined") : allowed ? "Allowed" : "Denied";
  const by = `${verb}${ask.answer?.similar ? ", with similar calls," : ""} by ${ask.answered_by}.`;
  switch (ask.state) {
    case "open":
      return { tone: "wait", text: "Waiting for you." };
    case "answered":
      if (ask.answer?.delivery === "queue" && !hostOffline) return { tone: "wait", text: `${by} Queued for the next turn.` };
      return { tone: "wait", text: `${by} ${hostOffline ? "Not delivered yet: the host is offline." : "Delivering…"}` };
    case "delivered":
      return { tone: allowed ? "good" : "plain", text: `${by} Delivered.` };
    default:
      return ask.answer ? { tone: "warn", text: `${by} ${ask.outcome}` } : { tone: "plain", text: ask.outcome ?? ask.state };
  }
}
