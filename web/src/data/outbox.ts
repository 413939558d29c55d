// Answers, prompts and names on their way to the hub. Each is sent with one idempotency
// key until the hub says yes or no, so none is lost or doubled.
import { computed, effect, signal } from "@preact/signals";
import { outcomeOf } from "../ask/outcome";
import { type Deed, deeds, discard, keep, type Message, mark } from "./deeds";
import { get, Refusal, write } from "./http";
import { signedOut } from "./signin";
import { asks, live, sessions } from "./store";
import { pause } from "./stream";
import type { Ask } from "./types";

export type Unsent = Deed & Message;

const isMessage = (deed: Deed): deed is Unsent => deed.kind !== "attempt" && deed.kind !== "upload";

/** Those that the hub does not have: they wait, or it has refused them. */
export const outbox = computed(() => deeds.value.filter(isMessage).filter((item) => !item.taken));

/** The asks for which another answer won over this device's. */
export const beaten = signal<string[]>([]);

export function post(what: string, message: Message): void {
  keep(what, message);
  void flush();
}

async function send(item: Unsent): Promise<void> {
  const { kind, target, body, key } = item;
  const path = { id: target };
  if (kind === "prompt") {
    const { seq } = await write("post", "/sessions/{id}/prompts", { path, body, key });
    mark(item, { taken: true, seq });
  } else if (kind === "answer") {
    await asks.load(write("post", "/asks/{id}/answer", { path, body, key }));
    mark(item, { taken: true });
  } else {
    await sessions.load(write("patch", "/sessions/{id}", { path, body, key }));
    discard(item);
  }
}

export const tooLate = (ask: Ask): string => `${ask.answer ? "Already answered" : "Too late"}. ${outcomeOf(ask).text}`;

async function refuse(item: Unsent, { message, problem: { ask } }: Refusal): Promise<void> {
  if (ask) {
    beaten.value = [...beaten.value, ask.id];
    await asks.load(Promise.resolve(ask));
  }
  mark(item, { refused: ask ? `Your answer was not used. ${tooLate(ask)}` : message });
}

let flushing = false;
let resting = new AbortController();

const waiting = (): Unsent[] => outbox.peek().filter((item) => !item.refused);

const sessionOf = ({ kind, target }: Unsent): string => (kind === "answer" && asks.get(target)?.session) || target;

/** One at a time, so that what is for one session keeps its order. What cannot get through holds up no other session. */
async function sendEach(): Promise<void> {
  const blocked = new Set<string>();
  const next = (): Unsent | undefined => waiting().find((item) => !blocked.has(sessionOf(item)));
  for (let item = next(); item && !signedOut.peek(); item = next()) {
    try {
      await send(item);
    } catch (error) {
      if (error instanceof Refusal && error.problem.status < 500 && error.problem.status !== 401) {
        await refuse(item, error);
        continue;
      }
      blocked.add(sessionOf(item));
      for (const other of waiting()) if (!other.stuck) mark(other, { stuck: true });
    }
  }
}

async function flush(): Promise<void> {
  resting.abort();
  if (flushing) return;
  flushing = true;
  for (await sendEach(); waiting().length > 0 && !signedOut.peek(); await sendEach()) {
    resting = new AbortController();
    await pause(3000, resting.signal);
  }
  flushing = false;
}

effect(() => {
  if (live.value) queueMicrotask(flush);
});

/** Finds out whether the agent has got what the hub took. Of a session that is gone, nothing is left to say. */
export async function trace(item: Unsent): Promise<void> {
  try {
    const { state, why } = await (item.kind === "prompt" ? promptFate(item) : answerFate(item));
    if (state === "delivered") discard(item);
    else if (why) mark(item, { refused: why });
  } catch (error) {
    if (!(error instanceof Refusal && error.problem.status === 404)) throw error;
    discard(item);
  }
}

type Fate = { state?: string; why?: string };

async function promptFate({ target, seq = 1 }: Unsent): Promise<Fate> {
  const page = await get("/sessions/{id}/prompts", { path: { id: target }, query: { after: seq - 1, limit: 1 } });
  const [prompt] = page.items;
  if (prompt?.seq !== seq) return { why: "The hub no longer has it, as after a restore." };
  return { state: prompt.state, why: prompt.state === "failed" ? `It was not delivered. ${prompt.reason}` : undefined };
}

async function answerFate({ target }: Unsent): Promise<Fate> {
  const { state, outcome } = await asks.load(get("/asks/{id}", { path: { id: target } }));
  if (state === "open") return { why: "The hub no longer has it, as after a restore. The agent still waits." };
  return { state, why: state === "answered" ? undefined : (outcome ?? "It did not reach the agent.") };
}
