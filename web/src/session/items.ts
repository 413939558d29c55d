// Folds a window of the log into what a reader sees: a call with its result, a subagent
// under the call that started it, a prompt or an ask with what became of it.
import type { Ask, Job, LogEvent, Prompt } from "../data/types";

export type Item = {
  event: LogEvent;
  /** Of the later events that were folded into it. */
  seqs: number[];
  prompt?: Prompt;
  /** The prompt's own event, which has its text, lies before the window. */
  distant?: boolean;
  ask?: Ask;
  result?: LogEvent;
  /** Why the gate refused the call. Not every agent repeats that in the result. */
  denial?: string;
  /** In its last state. Its children are its commands' output. */
  job?: Job;
  children: Item[];
};

/** `records` are what the hub says of prompts now. */
export function fold(events: LogEvent[], records: Prompt[] = []): Item[] {
  const top: Item[] = [];
  const calls = new Map<string, Item>();
  const prompts = new Map<string, Item>();
  const addDistant = (prompt: Prompt): void => {
    const event: LogEvent = { kind: "prompt", session: prompt.session, seq: prompt.seq, at: "" };
    const item: Item = { event, seqs: [], prompt, distant: true, children: [] };
    prompts.set(prompt.id, item);
    top.push(item);
  };
  const asks = new Map<string, Item>();
  const jobs = new Map<string, Item>();
  const addToJob = (event: LogEvent, id: string): void => {
    const item = jobs.get(id) ?? { event, seqs: [], children: [] };
    if (!jobs.has(id)) top.push(item);
    jobs.set(id, item);
    item.seqs.push(event.seq);
    if (event.job) item.job = event.job;
    else item.children.push({ event, seqs: [], children: [] });
  };

  for (const record of records) if (record.state === "queued" && record.seq < (events[0]?.seq ?? 0)) addDistant(record);
  for (const event of events) {
    const { kind, prompt, ask, tool } = event;
    const job = event.job?.id ?? event.output?.job;
    if (job) {
      addToJob(event, job);
      continue;
    }
    if (prompt && kind !== "prompt" && !prompts.has(prompt.id)) addDistant(prompt);
    // What an event refers to may lie before the window. The event then stands alone.
    const earlier = prompt ? prompts.get(prompt.id) : ask ? asks.get(ask.id) : calls.get(tool?.id ?? "");
    if (earlier && kind !== "tool_call") {
      earlier.seqs.push(event.seq);
      if (prompt) {
        earlier.prompt = prompt;
        // It is shown where the agent read it, and not where it was sent.
        top.push(...top.splice(top.lastIndexOf(earlier), 1));
      } else if (ask) earlier.ask = { ...ask, plan: earlier.ask?.plan };
      else if (event.notice?.code === "gate_denied") earlier.denial = event.text;
      else earlier.result = event;
      continue;
    }
    const asked = kind === "ask" && calls.get(ask?.tool?.id ?? "");
    if (ask && asked && !asked.ask) {
      asked.ask = ask;
      asked.seqs.push(event.seq);
      asks.set(ask.id, asked);
      continue;
    }
    if (event.notice?.level === "detail" || (kind === "state" && !stateLine(event))) continue;

    const item: Item = { event, seqs: [], prompt, ask, result: kind === "tool_result" ? event : undefined, children: [] };
    (calls.get(event.parent ?? "")?.children ?? top).push(item);
    if (kind === "prompt" && prompt) prompts.set(prompt.id, item);
    if (kind === "ask" && ask) asks.set(ask.id, item);
    if (kind === "tool_call" && tool?.id) calls.set(tool.id, item);
  }
  // A prompt is settled once, so whichever says that it is settled is the newer.
  for (const record of records) {
    const item = prompts.get(record.id);
    if (item?.prompt?.state === "queued") item.prompt = record;
  }
  return top;
}

export const isQueued = (item: Item): boolean => item.event.kind === "prompt" && item.prompt?.state === "queued";

/** The few changes of state that are worth a line. */
export function stateLine({ transition: t }: LogEvent): string | undefined {
  if (t?.to === "interrupted") return "Interrupted";
  if (t?.to === "ended") return "The agent ended";
  return t?.from === "ended" ? "Resumed" : undefined;
}
