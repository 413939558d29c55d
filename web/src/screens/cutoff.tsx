// The inbox's one row for all the work that a rate limit, a restart or a crash has cut off.
import type { JSX } from "preact";
import { may } from "../data/role";
import { control } from "../data/store";
import type { Session } from "../data/types";
import { Action } from "../ui/bits";
import { plural } from "../ui/format";

export function CutOff({ sessions }: { sessions: Session[] }): JSX.Element | null {
  if (sessions.length === 0) return null;
  const count = plural(sessions.length, "session");
  // The oldest first, and one that is refused does not keep the others back.
  const each = async (verb: "resume" | "cancel"): Promise<void> => {
    const refusals: unknown[] = [];
    for (const s of sessions.toReversed()) await control(s.id, verb).catch((why: unknown) => refusals.push(why));
    if (refusals.length > 0) throw refusals[0];
  };
  const drop = async (): Promise<void> => {
    if (confirm(`Drop the unfinished work of ${count}, with any held messages?`)) await each("cancel");
  };
  return (
    <div class="rows device cut-off">
      <span class="title">{count} cut off</span>
      {may("operator") && (
        <span class="tools">
          <Action class="small bare" does={`Drop the work of ${count}`} run={drop}>
            Drop…
          </Action>
          <Action class="small primary" does={`Resume ${count}`} run={() => each("resume")}>
            Resume all
          </Action>
        </span>
      )}
    </div>
  );
}
