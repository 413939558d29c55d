import type { Session, Usage } from "../data/types";

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / (1 << 20)).toFixed(1)} MB`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (n: number): string => compact.format(n);

export const plural = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const tokenCount = (u: Usage): number => u.input_tokens + u.output_tokens + u.cache_read_tokens + u.cache_write_tokens;

export const tokens = (u: Usage): string => `${count(tokenCount(u))} tokens`;

/** Empty when the cost is unknown, which is not the same as none. */
export function cost({ cost_usd: usd, unpriced_tokens: unpriced }: Usage): string {
  if (usd === undefined || (unpriced && usd < 0.01)) return "";
  if (unpriced) return `at least $${usd.toFixed(2)}`;
  return usd > 0 && usd < 0.01 ? "<$0.01" : `$${usd.toFixed(2)}`;
}

/** What some sessions cost together. */
export function totalCost(all: Session[]): string {
  const priced = all.filter((s) => s.usage.cost_usd !== undefined);
  if (!priced[0]) return "";
  const unpriced = all.some((s) => s.usage.unpriced_tokens || (s.usage.cost_usd === undefined && tokenCount(s.usage) > 0));
  const usd = priced.reduce((sum, s) => sum + (s.usage.cost_usd ?? 0), 0);
  return cost({ ...priced[0].usage, cost_usd: usd, unpriced_tokens: Number(unpriced) });
}

/** Why a turn failed, with the reset of a rate limit in the reader's own time. */
export function failureOf({ failure, job }: Session): string | undefined {
  if (!failure && job?.kind === "land" && job.failure && job.failure.code !== "job_cancelled")
    return `Not landed: ${job.failure.message}`;
  if (!failure?.resets_at) return failure?.message;
  return `Rate limit reached. It resets ${moment(failure.resets_at)}.`;
}

export const moment = (at: string): string =>
  new Date(at).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });

export const dots = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" · ");

export const baseName = (path: string): string => path.split("/").findLast(Boolean) ?? path;

export const titleOf = (s: Session | undefined): string => s?.title || "Untitled session";

export const named = (s: Session | undefined): string => `“${titleOf(s)}”`;

export const modes: Record<string, string> = {
  default: "Ask first",
  acceptEdits: "Accept edits",
  plan: "Plan",
  bypassPermissions: "Bypass",
};

const statuses: Record<string, string> = {
  starting: "Starting",
  working: "Working",
  needs_you: "Needs you",
  done: "Done",
  failed: "Failed",
  stopped: "Stopped",
};

export const statusOf = (s: Session): string => (s.waiting ? "Queued" : (statuses[s.status] ?? s.status));

/** What a session at rest has left undone, which its status alone would hide. */
export const undoneOf = (s: Session): string =>
  dots(
    s.held_prompts > 0 && `${plural(s.held_prompts, "message")} held`,
    s.denied_calls > 0 && `${plural(s.denied_calls, "call")} denied`,
  );

const jobActivities: Record<string, string> = {
  setup: "Setting up",
  check: "Checking",
  undo: "Undoing",
  redo: "Redoing",
  land: "Landing",
  teardown: "Tearing down",
};

/** What a busy session is doing. */
export function activityOf(s: Session): string {
  if (s.waiting) return `Waits for room on ${s.waiting.hosts.join(" or ")}`;
  if (s.retry) return `Waits for ${s.retry.reason}, until ${moment(s.retry.at)}`;
  if (s.job?.state === "running" && s.status !== "needs_you") return jobActivities[s.job.kind] ?? "Working";
  if (s.status !== "working") return statusOf(s);
  if (s.activity?.kind === "tool") return `Running ${s.activity.name}`;
  if (s.activity?.kind === "subagent") return "A subagent is working";
  if (s.activity?.kind === "compacting") return "Compacting";
  if (s.state !== "working" && s.background_tasks > 0) return `${s.background_tasks} running in the background`;
  return "Working";
}
