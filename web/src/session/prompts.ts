// A prompt is logged when it is sent, and its fate much later. A window on the log may hold either, or neither.
import { get, getAll } from "../data/http";
import { useLoaded } from "../data/loader";
import type { LogEvent, Page, Prompt, Session } from "../data/types";

const mostInAPage = 500;

/** The prompts that the window has as queued, and not what became of them. */
function unsettled(events: LogEvent[]): Prompt[] {
  const latest = new Map(events.flatMap(({ prompt }) => (prompt ? [[prompt.id, prompt] as const] : [])));
  return [...latest.values()].filter((prompt) => prompt.state === "queued");
}

/** The hub's records of the prompts of which a window cannot tell. */
export function usePromptRecords(session: Session, events: LogEvent[], following: boolean): Prompt[] | undefined {
  const route = "/sessions/{id}/prompts";
  const path = { id: session.id };
  const first = following ? undefined : unsettled(events)[0];
  const load = async (): Promise<Prompt[]> => {
    if (first) return (await get(route, { path, query: { after: first.seq - 1, limit: mostInAPage } })).items;
    return following && session.queued_prompts > 0 ? getAll(route, { path, query: { state: "queued" } }) : [];
  };
  const records = useLoaded(load, [session.id, following, first?.id], {
    reasons: [session.queued_prompts, session.held_prompts, session.status],
  });
  return records.value;
}

/** What a prompt says whose event lies before the window. */
export function usePromptText({ session, seq }: Prompt): string | undefined {
  const load = (): Promise<Page<LogEvent>> =>
    get("/sessions/{id}/events", { path: { id: session }, query: { after: seq - 1, limit: 1 } });
  const { value, error } = useLoaded(load, [session, seq], { constant: true });
  return value ? value.items[0]?.text : (error ?? "…");
}
