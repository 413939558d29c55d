// What an undo or a redo has done.
import type { JSX } from "preact";
import type { Job } from "../data/types";
import { Revealed } from "./code";
import { plural } from "./format";

export const turnNumbers = (turns: number[]): string =>
  turns.length > 3 ? `${turns.length} turns` : `${turns.length === 1 ? "turn" : "turns"} ${turns.join(", ")}`;

export function RestoredNote({ job: { kind, restored } }: { job: Job }): JSX.Element | null {
  if (!restored) return null;
  const memory = restored.rewound ? "The agent goes on from before that." : "The agent is told with its next prompt.";
  return (
    <div class="restored">
      <p>
        {kind === "undo" ? "Undid" : "Redid"} {turnNumbers(restored.turns)}: {plural(restored.files, "file")} restored
        {restored.commit && `, and HEAD is at ${restored.commit.slice(0, 8)}`}. {kind === "undo" && memory}
      </p>
      {restored.left?.map(({ path, why }) => (
        <p key={path} class="remark">
          Left as it is:{" "}
          <span class="path exact">
            <Revealed text={path} />
          </span>{" "}
          ({why}).
        </p>
      ))}
      {restored.more_left && <p class="remark">Left as they are: {restored.more_left} more.</p>}
    </div>
  );
}
