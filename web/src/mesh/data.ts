// The members and messages of the mesh. No stream has them, so they are read again while they are in sight.
import { getAll, getPage } from "../data/http";
import { type Loaded, useLoaded } from "../data/loader";
import type { Member, Message, Page } from "../data/types";

export const defaultSpace = "default";

const rest = 1500;

/** `shown` is "", "dead" or a #channel. Without a space, the first that has members is taken. */
export type Wanted = { space: string; shown: string; pages: number };

export type Mesh = { members: Member[]; space: string; shown: string; messages: Message[]; more: boolean };

export const spacesOf = (members: Member[]): string[] => [...new Set(members.map((m) => m.space ?? defaultSpace))];

async function read({ space: chosen, shown, pages }: Wanted): Promise<Mesh> {
  const members = await getAll("/mesh/members");
  const spaces = spacesOf(members);
  const space = chosen || (spaces.includes(defaultSpace) ? defaultSpace : (spaces[0] ?? defaultSpace));
  const query = { space, limit: 30, ...(shown === "dead" ? { dead: true } : { to: shown }) };
  const messages: Message[] = [];
  let after: string | undefined;
  for (let n = 0; n === 0 || (after && n < pages); n++) {
    const page: Page<Message> = await getPage("/mesh/messages", { query }, after);
    messages.push(...page.items);
    after = page.next;
  }
  return { members, space, shown, messages, more: Boolean(after) };
}

export const useMesh = (wanted: Wanted): Loaded<Mesh> =>
  useLoaded(() => read(wanted), [wanted.space, wanted.shown], { reasons: [wanted.pages], every: rest });
