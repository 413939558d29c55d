import type { JSX } from "preact";
import { control, isBusy } from "../data/store";
import type { Session } from "../data/types";
import { Action, say } from "../ui/bits";
import { named, plural } from "../ui/format";

/** What can be done about a turn that failed or was cut off. */
export function Unfinished({ session }: { session: Session }): JSX.Element | null {
  const { id, failure, held_prompts: held } = session;
  if (session.waiting || session.retry) return <Waits session={session} />;
  // A turn whose check has failed did finish, so a resume has nothing to carry on.
  if (isBusy(session) || (held === 0 && (!failure || failure.code === "check_failed"))) return null;
  const drop = async (): Promise<void> => {
    if (confirm(`Drop ${plural(held, "held message")}? The agent will not get ${held === 1 ? "it" : "them"}.`))
      await control(id, "cancel");
  };
  const resume = async (): Promise<void> => {
    const resumed = await control(id, "resume");
    if (resumed.failure && !isBusy(resumed)) say("There is nothing left to carry on. Send a message.");
  };
  return (
    <div class="unfinished">
      <small>{held > 0 ? "Resume carries the turn on, and then sends what is held." : "Resume carries the turn on."}</small>
      {held > 0 && (
        <Action class="small" does={`Drop the held messages of ${named(session)}`} run={drop}>
          Drop…
        </Action>
      )}
      <Action class="small primary" does={`Resume ${named(session)}`} run={resume}>
        Resume
      </Action>
    </div>
  );
}

function Waits({ session }: { session: Session }): JSX.Element {
  const { id, retry } = session;
  return (
    <div class="unfinished">
      <small>{retry ? `It goes on by itself, with try ${retry.try}.` : "It starts once its machine has room."}</small>
      <Action class="small" does={`Cancel the wait of ${named(session)}`} run={() => control(id, "cancel")}>
        Cancel
      </Action>
      {retry && (
        <Action class="small" does={`Resume ${named(session)}`} run={() => control(id, "resume")}>
          Try now
        </Action>
      )}
    </div>
  );
}
