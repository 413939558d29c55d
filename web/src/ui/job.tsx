// A job's output, and a check's result.
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Log } from "../data/log";
import type { CheckResult, Job, LogEvent } from "../data/types";
import { Output } from "./code";
import { plural } from "./format";

/** Puts the events of a job's commands together, as a terminal would show them. */
export const outputOf = (events: LogEvent[]): string =>
  events.map(({ output, text }) => (output?.command ? `$ ${output.command}\n` : (text ?? ""))).join("");

/** It keeps to its end, where a command says how it has gone, until the reader scrolls up. */
export function JobOutput({ text }: { text: string }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const end = useRef(0);
  useLayoutEffect(() => {
    const box = frame.current?.querySelector(".scroller");
    if (!box || box.scrollTop < end.current - 2) return;
    box.scrollTop = box.scrollHeight;
    end.current = box.scrollTop;
  }, [text]);
  return (
    <div class="job-output" ref={frame}>
      <Output text={text} />
    </div>
  );
}

/** The output of a job that has just been started, as it comes. */
export function LiveOutput({ job }: { job: Job }): JSX.Element | null {
  const log = useMemo(() => new Log(job.session), [job.id]);
  useEffect(() => () => log.close(), [log]);
  const text = outputOf((log.events.value ?? []).filter((event) => event.output?.job === job.id));
  return text ? <JobOutput text={text} /> : null;
}

export function Counts({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="counts">
      {added > 0 && <span class="good">+{added}</span>} {removed > 0 && <span class="bad">−{removed}</span>}
    </span>
  );
}

const verdicts: Record<string, string> = { passed: "allow", failed: "deny" };

export function CheckTag({ result }: { result: CheckResult }): JSX.Element {
  return <span class={`tag verdict-${verdicts[result.state] ?? "ask"}`}>check {result.state}</span>;
}

export function CheckSummary({ result }: { result: CheckResult }): JSX.Element {
  const { changes } = result;
  return (
    <span class="checked">
      <CheckTag result={result} /> {changes && plural(changes.files, "file")} {changes && <Counts {...changes} />}
    </span>
  );
}
