// What a person has done on this device. Each deed is stored before its request is made, and
// is kept until it has landed, or they have dismissed the reason why it has not.
import { signal } from "@preact/signals";
import { explain, newKey, Refusal } from "./http";
import { load, onSavedElsewhere, save, savedKeys } from "./saved";
import type { Answer, NewPrompt } from "./types";

/** What is still right when it arrives late, and so waits for the hub. */
export type Message =
  | { kind: "answer"; target: string; body: Answer }
  | { kind: "prompt"; target: string; body: NewPrompt; after: number }
  | { kind: "rename"; target: string; body: { title: string } };

/** What is tried only while its page is open. An upload's target is its draft. */
type Attempt = { kind: "attempt" } | { kind: "upload"; target: string; name: string };

type Progress = {
  /** A try has failed, and more will follow. */
  stuck?: boolean;
  /** The hub has it, and the agent not yet. */
  taken?: boolean;
  /** Of a prompt that the hub has taken. */
  seq?: number;
  /** Why it did not land. */
  refused?: string;
};

export type Deed = (Message | Attempt) & Progress & { key: string; at: number; what?: string };

const prefix = "unsent ";

/** A deed that an earlier page left. An attempt is never repeated: a late Stop could end other work. */
function inherited(deed: Deed): Deed {
  if (deed.refused) return deed;
  if (deed.kind === "upload") return { ...deed, refused: "The page was closed before it was uploaded. Attach it again." };
  if (deed.kind === "attempt")
    return { ...deed, refused: "The page was closed meanwhile, so this may or may not have been done." };
  return { ...deed, stuck: true };
}

const oldestFirst = (all: Deed[]): Deed[] => all.sort((a, b) => a.at - b.at);

export const deeds = signal<Deed[]>(oldestFirst(savedKeys(prefix).flatMap((key) => load<Deed>(key) ?? [])).map(inherited));

function put(key: string, deed?: Deed): void {
  deeds.value = oldestFirst([...deeds.peek().filter((other) => other.key !== key), ...(deed ? [deed] : [])]);
}

onSavedElsewhere(prefix, (key) => put(key.slice(prefix.length), load<Deed>(key)));

/** `what` names the deed to the person, such as Stop “Deploy”. */
export function keep(what: string, content: (Message | Attempt) & Progress): Deed {
  // Two deeds never share a time, which is their order.
  const deed: Deed = { ...content, what, key: newKey(), at: Math.max(Date.now(), (deeds.peek().at(-1)?.at ?? 0) + 1) };
  save(prefix + deed.key, deed);
  put(deed.key, deed);
  return deed;
}

export function mark({ key }: Deed, progress: Progress): void {
  const deed = deeds.peek().find((other) => other.key === key);
  if (!deed) return;
  save(prefix + key, { ...deed, ...progress });
  put(key, { ...deed, ...progress });
}

export function discard({ key }: Deed): void {
  save(prefix + key, undefined);
  put(key);
}

/** Shows why something failed beside where it was done. It returns false if that place has been left. */
export type Report = (why: string) => boolean;

/** Runs a write once, and returns whether it worked. A failure that `report` cannot show is kept. */
export async function attempt(what: string, run: () => Promise<unknown>, report?: Report): Promise<boolean> {
  const deed = keep(what, { kind: "attempt" });
  try {
    await run();
    discard(deed);
    return true;
  } catch (error) {
    const why = explain(error) + (error instanceof Refusal ? "" : " This may or may not have been done.");
    if (report?.(why)) discard(deed);
    else mark(deed, { refused: why });
    return false;
  }
}
