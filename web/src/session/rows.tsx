// The rows of a transcript.

import { useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { outcomeOf } from "../ask/outcome";
import { ToolInput } from "../ask/tool";
import { get } from "../data/http";
import { hasEnded } from "../data/jobs";
import { useLoaded } from "../data/loader";
import type { Draft } from "../data/log";
import { otherUser } from "../data/role";
import type { Ask, Attachment, LogEvent, Prompt } from "../data/types";
import { Letter } from "../mesh/message";
import { Picture } from "../ui/blob";
import { Long, Output, Revealed } from "../ui/code";
import { diffStat } from "../ui/diff";
import { cost, dots, tokens } from "../ui/format";
import { Icon, type IconName, iconFor } from "../ui/icons";
import { JobOutput, outputOf } from "../ui/job";
import { Landed } from "../ui/landed";
import { Markdown } from "../ui/markdown";
import { RestoredNote } from "../ui/restored";
import { FileChip } from "./draft";
import { type Item, stateLine } from "./items";
import { usePromptText } from "./prompts";

/** What all rows share: the seq that a search led to, whether calls without a result are still running, and whether the log goes on past them. */
export type View = { found?: number; running: boolean; behind: boolean; cwd: string };

const holds = (item: Item, seq?: number): boolean =>
  seq !== undefined && (item.event.seq === seq || item.seqs.includes(seq) || item.children.some((child) => holds(child, seq)));

export function Rows({ items, view }: { items: Item[]; view: View }): JSX.Element {
  return (
    <>
      {items.map((item) => (
        <div
          key={item.event.seq}
          class={`item item-${item.event.kind}${holds({ ...item, children: [] }, view.found) ? " found" : ""}`}
          data-seq={item.event.seq}
        >
          <Row item={item} view={view} />
        </div>
      ))}
    </>
  );
}

const prose = (text: string): JSX.Element => <Markdown text={text} />;
const output = (text: string): JSX.Element => <Output text={text} />;

function Text({ event, draw }: { event: LogEvent; draw: (text: string) => JSX.Element }): JSX.Element {
  return <Long text={event.text ?? ""} blob={event.blob} cut={event.cut} draw={draw} />;
}

function Row({ item, view }: { item: Item; view: View }): JSX.Element {
  const { event, prompt, ask } = item;
  const open = holds(item, view.found);
  switch (event.kind) {
    case "prompt":
      return item.distant && prompt ? <DistantPrompt prompt={prompt} /> : <PromptBubble text={event.text} prompt={prompt} />;
    case "message":
      return <Text event={event} draw={prose} />;
    case "peer":
      return <div class="letter">{event.message && <Letter message={event.message} text={event.text} />}</div>;
    case "thinking":
      return (
        <Fold
          icon="think"
          name="Thinking"
          summary={event.text?.slice(0, 200)}
          open={open}
          body={() => <Text event={event} draw={prose} />}
        />
      );
    case "tool_call":
    case "tool_result":
      return <Call item={item} view={view} />;
    case "ask":
    case "answer":
      return ask ? <AskRecord ask={ask} view={view} found={open} /> : <p />;
    case "job":
    case "job_output":
      return <JobRow item={item} />;
    case "state":
      return <p class="divider">{stateLine(event)}</p>;
    case "usage":
      return <p class="spent">{event.usage && dots(tokens(event.usage), cost(event.usage))}</p>;
    case "notice":
      return <p class={`notice ${event.notice?.level}`}>{event.text}</p>;
    default:
      return (
        <Fold
          icon="other"
          name="Other output"
          summary={event.text?.slice(0, 200)}
          open={open}
          body={() => <Text event={event} draw={output} />}
        />
      );
  }
}

function PromptBubble({ text, prompt }: { text?: string; prompt?: Prompt }): JSX.Element {
  const state = prompt?.held ? "held, as the turn before it did not finish" : prompt?.state;
  return (
    <Bubble text={text} files={prompt?.attachments} state={prompt?.state}>
      {dots(otherUser(prompt?.by), state, prompt?.delivery !== "queue" && prompt?.delivery, prompt?.reason)}
    </Bubble>
  );
}

function DistantPrompt({ prompt }: { prompt: Prompt }): JSX.Element {
  return <PromptBubble text={usePromptText(prompt)} prompt={prompt} />;
}

type BubbleProps = { text?: string; files?: Attachment[]; state?: string; children: ComponentChildren };

export function Bubble({ text, files = [], state, children }: BubbleProps): JSX.Element {
  return (
    <div class={`mine ${state}`}>
      <div class="bubble">
        {text && (
          <p class="plain" dir="auto">
            {text}
          </p>
        )}
        {files.length > 0 && (
          <ul class="files">
            {files.map((file) => (
              <FileChip file={file} />
            ))}
          </ul>
        )}
      </div>
      <p class="receipt">
        <Icon name={state === "delivered" ? "check" : state === "failed" ? "alert" : "clock"} />
        <span>{children}</span>
      </p>
    </div>
  );
}

type FoldProps = {
  icon: IconName;
  name: string;
  summary?: string;
  aside?: ComponentChildren;
  open?: boolean;
  /** Called only while the fold is open, so that a closed one costs nothing. */
  body: () => ComponentChildren;
};

function Fold({ icon, name, summary, aside, open: first = false, body }: FoldProps): JSX.Element {
  const open = useSignal(first);
  return (
    <details class="fold" open={open.value} onToggle={(event) => (open.value = event.currentTarget.open)}>
      <summary>
        <Icon name={icon} />
        <bdi class="name">{name}</bdi>
        <bdi class="gist">{summary && <Revealed text={summary.replace(/\s+/g, " ")} />}</bdi>
        {aside}
        <Icon name="chevron" />
      </summary>
      {open.value && <div class="fold-body">{body()}</div>}
    </details>
  );
}

function Call({ item, view }: { item: Item; view: View }): JSX.Element {
  const { event, result, ask, denial, children } = item;
  // Some agents give an edit's diff only when they ask.
  const tool = (ask?.tool?.diff && !event.tool?.diff ? ask.tool : event.tool) ?? { name: "" };
  if (ask && ask.kind !== "permission") return <AskRecord ask={ask} view={view} found={holds(item, view.found)} />;

  const meshTool = tool.name.match(/^(?:mcp__reins__|reins_)(\w+)$/)?.[1];
  const failed = denial !== undefined || result?.tool?.failed;
  const [added, removed] = diffStat(tool.diff);
  const steps = children.filter((child) => child.event.kind === "tool_call").length;
  const aside = (
    <span class="aside">
      {steps > 0 && `${steps} ${steps === 1 ? "step" : "steps"}`}
      {!failed && added > 0 && <span class="good">+{added}</span>}
      {!failed && removed > 0 && <span class="bad">−{removed}</span>}
      {failed && <span class="bad">{denial || ask?.answer?.decision === "deny" ? "denied" : "failed"}</span>}
      {!result &&
        !denial &&
        view.running &&
        (ask?.state === "open" ? "waiting" : <span class="dot working" role="img" aria-label="Running" />)}
    </span>
  );
  const body = (): ComponentChildren => (
    <>
      <ToolInput tool={tool} cwd={view.cwd} />
      {ask && <p class="note">{dots(outcomeOf(ask).text, ask.answer?.message)}</p>}
      {children.length > 0 && (
        <div class="nested">
          <Rows items={children} view={view} />
        </div>
      )}
      {result?.text &&
        (failed || !tool.diff) &&
        // A subagent's result repeats its last message, wrapped in words that are meant for its parent.
        (children.length > 0 && !failed ? (
          <Fold icon="other" name="Result" open={result.seq === view.found} body={() => <Text event={result} draw={output} />} />
        ) : (
          <Text event={result} draw={output} />
        ))}
    </>
  );
  return (
    <>
      <Fold
        icon={meshTool ? "mesh" : iconFor(tool.kind)}
        name={meshTool ?? (tool.name || "Result")}
        summary={tool.summary}
        aside={aside}
        open={holds(item, view.found)}
        body={body}
      />
      {denial && <p class="notice warning">{denial}</p>}
      {result?.images?.map((image) => (
        <Picture key={image.id} id={image.id} alt={`What ${tool.name} returned`} />
      ))}
    </>
  );
}

const jobNames: Record<string, string> = {
  setup: "Set-up",
  check: "Check",
  undo: "Undo",
  redo: "Redo",
  land: "Land",
  teardown: "Teardown",
};

/** It is open while it runs, and stays so if it fails. */
function JobRow({ item: { job, children } }: { item: Item }): JSX.Element {
  if (job?.restored) return <RestoredNote job={job} />;
  if (job?.failure && ["undo", "redo"].includes(job.kind))
    return <p class="notice error">{`${jobNames[job.kind]}: ${job.failure.message}`}</p>;
  const events = children.map((child) => child.event);
  const running = job !== undefined && !hasEnded(job);
  const aside = (
    <span class="aside">
      {running && <span class="dot working" role="img" aria-label="Running" />}
      {job?.state === "succeeded" && <span class="good">{job.kind === "check" ? "passed" : "done"}</span>}
      {job?.state === "failed" && <span class="bad">failed</span>}
    </span>
  );
  return (
    <>
      <Fold
        key={job?.state === "succeeded"}
        icon={job?.state === "failed" ? "alert" : job?.state === "succeeded" ? "check" : "shell"}
        name={jobNames[job?.kind ?? ""] ?? job?.kind ?? "Output"}
        summary={events.findLast((event) => event.output?.command)?.output?.command ?? job?.check?.command}
        aside={aside}
        open={job?.state !== "succeeded" && (running || events.length > 0)}
        body={() => (events.length > 0 ? <JobOutput text={outputOf(events)} /> : <p class="note">No output.</p>)}
      />
      {job?.failure && (!job.check || job.kind === "land") && job.kind !== "setup" && (
        <p class="notice error">{job.failure.message}</p>
      )}
      {job?.state === "succeeded" && <Landed job={job} />}
    </>
  );
}

function AskRecord({ ask: logged, view, found }: { ask: Ask; view: View; found: boolean }): JSX.Element {
  // Its answer may lie past the window.
  const unsure = view.behind && logged.state === "open";
  const latest = useLoaded(
    async () => (unsure ? get("/asks/{id}", { path: { id: logged.id } }) : undefined),
    [logged.id, unsure],
  );
  const ask = latest.value ?? logged;
  const outcome = dots(outcomeOf(ask).text, ask.answer?.message);
  if (ask.plan) return <Fold icon="list" name="Plan" summary={outcome} open={found} body={() => prose(ask.plan ?? "")} />;
  if (ask.state === "open" && !found) return <p />;
  return (
    <div class="record">
      <dl>
        {ask.questions?.map((question) => (
          <div key={question.id}>
            <dt>{question.prompt}</dt>
            <dd>{ask.answer?.answers?.[question.id]?.join(", ") ?? "No answer"}</dd>
          </div>
        ))}
      </dl>
      <p class="note">{dots(ask.kind === "permission" && ask.tool?.summary, outcome)}</p>
    </div>
  );
}

/** What the agent is writing at this moment. */
export function Writing({ draft }: { draft: Draft }): JSX.Element {
  if (draft.kind === "message") return <div class="item writing">{prose(draft.text)}</div>;
  return (
    <div class="item item-thinking">
      <Fold icon="think" name="Thinking" summary={draft.text.slice(-120)} body={() => prose(draft.text)} />
    </div>
  );
}
