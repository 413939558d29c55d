// A prompt is logged when it is sent, and its fate much later. A window on the log may hold either, or neither.
import { at, get, getAll } from "../data/http";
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
  const path = at("sessions", session.id, "prompts");
  const first = following ? undefined : unsettled(events)[0];
  const load = async (): Promise<Prompt[]> => {
    if (first) return (await get<Page<Prompt>>(path, { after: first.seq - 1, limit: mostInAPage })).items;
    return following && session.queued_prompts > 0 ? getAll<Prompt>(path, { state: "queued" }) : [];
  };
  const records = useLoaded(load, [path, following, first?.id], {
    reasons: [session.queued_prompts, session.held_prompts, session.status],
  });
  return records.value;
}

/** What a prompt says whose event lies before the window. */
export function usePromptText({ session, seq }: Prompt): string | undefined {
  const load = (): Promise<Page<LogEvent>> => get(at("sessions", session, "events"), { after: seq - 1, limit: 1 });
  const { value, error } = useLoaded(load, [session, seq], { constant: true });
  return value ? value.items[0]?.text : (error ?? "…");
}
