// Taking a session's turns back, and bringing them back.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { write } from "../data/http";
import { awaitJob } from "../data/jobs";
import { whyClosed } from "../data/sandbox";
import type { Job, Session, Turns } from "../data/types";
import { Action, Failure, useFailure } from "../ui/bits";
import { named } from "../ui/format";
import { Icon } from "../ui/icons";
import { Shown } from "../ui/loaded";
import { RestoredNote, turnNumbers } from "../ui/restored";
import { Sheet } from "../ui/sheet";
import { TurnSummary, useTurns } from "./turns";

/** `from` is the turn on screen, which goes with all that came after it. Without one, only the last goes. */
type Props = { session: Session; from?: number };

export function UndoButton(props: Props): JSX.Element {
  const open = useSignal(false);
  return (
    <>
      <button type="button" class="button" onClick={() => (open.value = true)}>
        <Icon name="undo" />
        Undo
      </button>
      {open.value && <UndoSheet {...props} onClose={() => (open.value = false)} />}
    </>
  );
}

type Start = (force: boolean) => Promise<Job>;

function UndoSheet({ session, from, onClose }: Props & { onClose: () => void }): JSX.Element {
  const path = { id: session.id };
  const list = useTurns({ session: session.id, reasons: [session.last_seq] });
  const last = useSignal<{ job: Job; start: Start } | undefined>(undefined);
  const failure = useFailure();
  const closed = whyClosed(session);
  const perform = (start: Start, force: boolean) => async (): Promise<void> => {
    failure.clear();
    const job = await awaitJob(await start(force));
    await list.again();
    last.value = { job, start };
  };
  const { job, start } = last.value ?? {};

  const draw = ({ turns, redo, no_undo }: Turns): JSX.Element => {
    const standing = turns.filter((turn) => !turn.undone);
    const first = standing.findIndex((turn) => turn.number === (from ?? standing.at(-1)?.number));
    // After an undo the next one is not offered in its place, where a second tap would land on it.
    const going = first < 0 || job?.restored ? [] : standing.slice(first);
    // It names the turn that stays, so that a repeat takes back no more.
    const to = standing[first - 1]?.number ?? (turns[0]?.number ?? 1) - 1;
    const undo: Start = (force) => write("post", "/sessions/{id}/undo", { path, body: { to, force } });
    const again: Start = (force) => write("post", "/sessions/{id}/redo", { path, body: { force } });
    return (
      <>
        {going.map((turn) => (
          <TurnSummary key={turn.number} turn={turn} />
        ))}
        {going.length > 0 ? (
          <p class="remark">
            The files and the branch's commits go back to before this, and you can redo it. Files that git ignores, and anything
            outside the repository, are not restored.
          </p>
        ) : (
          !job?.restored && <p class="remark">{no_undo ?? (from ? `Turn ${from} is undone.` : "There is no turn to undo.")}</p>
        )}
        {job?.restored && (
          <div role="status">
            <RestoredNote job={job} />
          </div>
        )}
        <Failure text={failure.text || job?.failure?.message || closed} />
        {start && job?.failure?.code === "undo_conflict" && (
          <p class="force">
            <small>Force overwrites those changes. {job.kind === "undo" && "Redo brings them back."}</small>
            <Action class="danger small" does={`Restore ${named(session)}`} failed={failure.report} run={perform(start, true)}>
              Force
            </Action>
          </p>
        )}
        <div class="buttons">
          {redo && !closed && (
            <Action does={`Redo in ${named(session)}`} failed={failure.report} run={perform(again, false)}>
              Redo {turnNumbers(redo)}
            </Action>
          )}
          {going.length > 0 && !closed ? (
            <Action class="primary" does={`Undo in ${named(session)}`} failed={failure.report} run={perform(undo, false)}>
              Undo {turnNumbers(going.map((turn) => turn.number))}
            </Action>
          ) : (
            <button type="button" class="button primary" onClick={onClose}>
              Done
            </button>
          )}
        </div>
      </>
    );
  };
  return (
    <Sheet title="Undo" onClose={onClose}>
      <Shown loaded={list} draw={draw} waiting="Asking the machine…" />
    </Sheet>
  );
}
