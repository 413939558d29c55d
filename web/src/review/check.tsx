// Running a session's check, and watching it.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { attempt } from "../data/deeds";
import { write } from "../data/http";
import { awaitJob, hasEnded, jobOf } from "../data/jobs";
import { whyClosed } from "../data/sandbox";
import { saved } from "../data/saved";
import { control } from "../data/store";
import type { Job, Session } from "../data/types";
import { Action, Failure, useFailure } from "../ui/bits";
import { named } from "../ui/format";
import { Icon } from "../ui/icons";
import { CheckSummary, LiveOutput } from "../ui/job";
import { Sheet } from "../ui/sheet";

export function CheckButton({ session }: { session: Session }): JSX.Element {
  const open = useSignal(false);
  return (
    <>
      <button type="button" class="button" onClick={() => (open.value = true)}>
        <Icon name="check" />
        Check
      </button>
      {open.value && <CheckSheet session={session} onClose={() => (open.value = false)} />}
    </>
  );
}

/** Opening it runs the check, or shows the one that runs. */
function CheckSheet({ session, onClose }: { session: Session; onClose: () => void }): JSX.Element {
  const { id } = session;
  const command = saved(`draft ${id} check`, session.auto_check?.command ?? "");
  const job = useSignal<Job | undefined>(undefined);
  const failure = useFailure();
  const closed = whyClosed(session);
  const follow = (started: Job): void => {
    job.value = started;
    awaitJob(started).then(
      (ended) => (job.value = ended),
      () => failure.report("Its end could not be read. The session shows it."),
    );
  };
  const start = async (): Promise<void> => {
    failure.clear();
    follow(await write("post", "/sessions/{id}/check", { path: { id }, body: { command: command.value.trim() || undefined } }));
  };
  const does = `Check ${named(session)}`;
  useEffect(() => {
    const current = jobOf(session);
    if (current?.kind === "check") follow(current);
    else if (!closed) void attempt(does, start, failure.report);
  }, []);

  const running = job.value && !hasEnded(job.value);
  const result = job.value?.check && session.check;
  return (
    <Sheet title="Check" onClose={onClose}>
      {job.value && <LiveOutput job={job.value} />}
      <p role="status" class="check-status">
        {running && <span class="dot working" />}
        {running && (session.open_asks > 0 ? "It waits for your answer, in the session." : "Checking…")}
        {result && <CheckSummary result={result} />}
      </p>
      <Failure text={failure.text || job.value?.failure?.message || closed} />
      <input
        class="mono"
        aria-label="The command"
        placeholder="The repository's check"
        maxLength={4096}
        autocapitalize="off"
        autocorrect="off"
        spellcheck={false}
        value={command.value}
        onInput={(event) => (command.value = event.currentTarget.value)}
      />
      <div class="buttons">
        {running ? (
          <Action does={`Cancel the check of ${named(session)}`} run={() => control(id, "cancel")} failed={failure.report}>
            Cancel the check
          </Action>
        ) : (
          <Action class="primary" does={does} run={start} failed={failure.report}>
            Check again
          </Action>
        )}
      </div>
    </Sheet>
  );
}
