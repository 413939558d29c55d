// Answers and prompts on their way to the hub. Each is stored before it is sent, and sent
// with one idempotency key until the hub says yes or no, so none is lost or doubled.
import { effect, signal } from "@preact/signals";
import { at, newKey, Refusal, write } from "./http";
import { load, save, savedKeys } from "./saved";
import { signedOut } from "./signin";
import { asks, live } from "./store";
import { pause } from "./stream";
import type { Answer, Ask, NewPrompt } from "./types";

type Message =
  { kind: "answer"; target: string; body: Answer } | { kind: "prompt"; target: string; body: NewPrompt; after: number };

export type Unsent = Message & {
  key: string;
  at: number;
  /** An attempt has failed, and more will follow. */
  stuck?: boolean;
  /** The hub's reason for saying no. */
  refused?: string;
};

export const outbox = signal<Unsent[]>(
  savedKeys("unsent ")
    .flatMap((key) => load<Unsent>(key) ?? [])
    .sort((a, b) => a.at - b.at),
);

/** The asks for which another answer won over this device's. */
export const beaten = signal<string[]>([]);

export function post(message: Message): void {
  const item: Unsent = { ...message, key: newKey(), at: Date.now() };
  save(`unsent ${item.key}`, item);
  outbox.value = [...outbox.value, item];
  void flush();
}

export function discard(item: Unsent): void {
  save(`unsent ${item.key}`, undefined);
  outbox.value = outbox.value.filter((other) => other.key !== item.key);
}

function mark(item: Unsent, marks: Pick<Unsent, "stuck" | "refused">): void {
  if (marks.refused) save(`unsent ${item.key}`, { ...item, ...marks });
  outbox.value = outbox.value.map((other) => (other.key === item.key ? { ...other, ...marks } : other));
}

async function send(item: Unsent): Promise<void> {
  if (item.kind === "prompt") await write("POST", at("sessions", item.target, "prompts"), item.body, item.key);
  else await asks.load(write<Ask>("POST", at("asks", item.target, "answer"), item.body, item.key).catch(settled));
}

function settled(error: unknown): Ask {
  if (!(error instanceof Refusal && error.problem.ask)) throw error;
  beaten.value = [...beaten.value, error.problem.ask.id];
  return error.problem.ask;
}

let flushing = false;
let resting = new AbortController();

/** One at a time, so that prompts keep their order. */
async function flush(): Promise<void> {
  resting.abort();
  if (flushing) return;
  flushing = true;
  const next = (): Unsent | undefined => outbox.peek().find((item) => !item.refused);
  for (let item = next(); item && !signedOut.peek(); item = next()) {
    try {
      await send(item);
      discard(item);
    } catch (error) {
      if (error instanceof Refusal && error.problem.status < 500 && error.problem.status !== 401) {
        mark(item, { refused: error.message });
        continue;
      }
      for (const waiting of outbox.peek()) mark(waiting, { stuck: true });
      resting = new AbortController();
      await pause(3000, resting.signal);
    }
  }
  flushing = false;
}

effect(() => {
  if (live.value) queueMicrotask(flush);
});
