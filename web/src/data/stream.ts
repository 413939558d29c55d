// Follows a stream of the hub's from a cursor, through sleep, dead connections, restarts and proxies that buffer.
import { batch } from "@preact/signals";
import { Refusal, type Transport } from "./http";

const firstByteTime = 4000;
const silenceTime = 35_000; // the hub pings every 15 s
const pollSeconds = 20;
const hiddenPause = 20_000;

export type Source = {
  /** Asks for the stream from the source's cursor. With `wait`, it ends at the first news or after so many seconds. */
  open: (wait: number | undefined, transport: Transport) => Promise<Response>;
  message: (name: string, data: string) => void;
  /** Called whenever something is heard, with true, and when an attempt fails, with false. */
  contact?: (heard: boolean) => void;
  refused?: (refusal: Refusal) => void;
};

const nudges = new Set<() => void>();

/** Drops every connection and starts again: after sleep, one that looks open may be dead. */
export function reconnect(): void {
  for (const nudge of nudges) nudge();
}

addEventListener("online", reconnect);
addEventListener("pageshow", (event) => event.persisted && reconnect());
document.addEventListener("visibilitychange", reconnect);

// Streams are not tried again before this time. The pause doubles while they keep stalling.
let pollUntil = 0;
let pollSpell = 30_000;

/** Follows a source until the returned function is called. */
export function follow(source: Source): () => void {
  let stopped = false;
  let attempt = new AbortController();
  let current = false; // the last attempt ended with nothing missing
  const nudge = (): void => {
    if (!document.hidden) source.contact?.(false);
    current = false;
    attempt.abort("nudged");
  };

  async function run(): Promise<void> {
    for (let failures = 0; !stopped; ) {
      attempt = new AbortController();
      // A hidden tab holds no connection, as a browser has only six for all its tabs.
      const polling = Date.now() < pollUntil;
      const wait = document.hidden ? 0 : polling ? (current ? pollSeconds : 0) : undefined;
      const outcome = await read(source, wait, attempt);
      if (stopped) return;
      if (outcome instanceof Refusal && outcome.problem.status < 500) return source.refused?.(outcome);
      if (attempt.signal.reason === "nudged") continue;
      if (wait === undefined && outcome === "stalled") {
        pollUntil = Math.max(pollUntil, Date.now() + pollSpell);
        pollSpell = Math.min(2 * pollSpell, 600_000);
        current = false;
        continue;
      }
      current = wait !== undefined && outcome === "ended";
      if (!current) source.contact?.(false);
      failures = current || outcome === "ended" || outcome === "broke" ? 0 : failures + 1;
      attempt = new AbortController();
      await pause(document.hidden ? hiddenPause : current ? 50 : Math.min(250 * 2 ** failures, 4000), attempt.signal);
    }
  }

  nudges.add(nudge);
  void run().finally(() => nudges.delete(nudge));
  return () => {
    stopped = true;
    attempt.abort();
  };
}

/** Stalled and failed attempts brought nothing; one that broke had begun well. */
type Outcome = "ended" | "broke" | "stalled" | "failed" | Refusal;

async function read(source: Source, wait: number | undefined, attempt: AbortController): Promise<Outcome> {
  let heard = false;
  let deadline = Date.now() + firstByteTime + (wait === undefined ? 0 : firstByteTime + wait * 1000);
  // By the wall clock, which also runs while the device sleeps.
  const watchdog = setInterval(() => Date.now() > deadline && attempt.abort("silent"), 250);
  try {
    const response = await source.open(wait, { headers: { Accept: "text/event-stream" }, signal: attempt.signal });
    // A captive portal answers too.
    if (!response.body || !response.headers.get("Content-Type")?.includes("event-stream")) return "failed";
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let pending = "";
    for (let chunk = await reader.read(); !chunk.done && !attempt.signal.aborted; chunk = await reader.read()) {
      heard = true;
      deadline = Date.now() + silenceTime;
      pending += chunk.value;
      const messages = chunk.value.includes("\n") ? pending.split("\n\n") : [pending];
      pending = messages.pop() ?? "";
      batch(() => {
        for (const message of messages) dispatch(source, message);
        source.contact?.(true);
      });
    }
    return "ended";
  } catch (error) {
    if (error instanceof Refusal) return error;
    return heard ? "broke" : attempt.signal.reason === "silent" ? "stalled" : "failed";
  } finally {
    clearInterval(watchdog);
  }
}

function dispatch(source: Source, message: string): void {
  const lines = message.split("\n");
  const field = (name: string): string | undefined => lines.find((line) => line.startsWith(name))?.slice(name.length);
  const data = field("data: ");
  if (data) source.message(field("event: ") ?? "", data);
}

export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    signal?.addEventListener("abort", () => resolve());
  });
}
