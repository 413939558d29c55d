// The release of one worktree.
import { useSignal } from "@preact/signals";
import { Fragment, type JSX } from "preact";
import { write } from "../data/http";
import { gitPatience } from "../data/loader";
import type { Release, Worktree } from "../data/types";
import { Action, Failure, say, useFailure } from "../ui/bits";
import { Revealed } from "../ui/code";
import { plural } from "../ui/format";
import { Sheet } from "../ui/sheet";

/** How long a machine keeps what a release has moved to its trash. */
export const trashDays = 14;

const lossKinds: Record<string, string> = {
  commits: "Commits",
  uncommitted: "Uncommitted",
  submodule_commits: "Commits in submodules",
  ignored: "Ignored by git",
  unknown: "Not listed by git",
};

type How = { keep_branch?: boolean; stop?: boolean; force?: boolean };

export async function release({ host, path }: Worktree, how: How = {}): Promise<Release | undefined> {
  const body = { host, paths: [path], ...how };
  return (await write("post", "/worktrees/release", { body, timeout: 2 * gitPatience })).items[0];
}

const stakesOf = (result?: Release): string => JSON.stringify([result?.failure?.code, result?.at_stake]);

type Props = { tree: Worktree; changed: () => Promise<void>; kept: (trash?: string) => void; onClose: () => void };

/** Force is offered only once no agent works there, and the machine has said what would go. */
export function Releasing({ tree: w, changed, kept, onClose }: Props): JSX.Element {
  const keep = useSignal(false);
  const refused = useSignal<Release | undefined>(undefined);
  const error = useFailure();
  const running = w.sessions.length;
  const attempt = (force: boolean) => async (): Promise<void> => {
    error.clear();
    let result = await release(w, { keep_branch: keep.value, stop: running > 0 && !force });
    // Force deletes only what was shown. If there is more by now, that is shown first.
    if (force && result?.failure) {
      if (stakesOf(result) === stakesOf(refused.value)) result = await release(w, { keep_branch: keep.value, force });
      else error.report("The worktree has changed meanwhile, so nothing was deleted.");
    }
    kept(result?.trash);
    await changed();
    if (result?.failure) refused.value = result;
    else {
      say(`Released ${w.key}.`);
      onClose();
    }
  };
  const failure = refused.value?.failure;
  return (
    <Sheet title={`Release ${w.key}`} onClose={onClose}>
      <p class="path exact">
        <Revealed text={w.path} />
      </p>
      <p class="remark">Its folder goes. Files that git ignores are kept in the machine's trash for {trashDays} days.</p>
      <label class="check">
        <input
          type="checkbox"
          checked={keep.value}
          onChange={() => {
            keep.value = !keep.value;
            refused.value = undefined;
          }}
        />
        <span>
          Keep the branch <bdi>{w.branch || `reins/${w.key}`}</bdi>
        </span>
      </label>
      <Failure text={error.text || (failure?.message ?? "")} />
      {/* Apart from Release, so that a second tap cannot land on it. */}
      {failure && failure.code !== "worktree_in_use" && (
        <>
          <Losses losses={refused.value?.at_stake ?? []} />
          <p class="force">
            <small>
              Force deletes {refused.value?.at_stake ? "all of this" : "whatever is in its folder"} for good. Nothing goes to the
              trash.
            </small>
            <Action class="danger small" does={`Release ${w.key}`} failed={error.report} run={attempt(true)}>
              Force
            </Action>
          </p>
        </>
      )}
      <div class="buttons">
        <Action class="primary" does={`Release ${w.key}`} failed={error.report} run={attempt(false)}>
          {running > 0 ? `Stop ${plural(running, "session")} and release` : "Release"}
        </Action>
      </div>
    </Sheet>
  );
}

function Losses({ losses }: { losses: NonNullable<Release["at_stake"]> }): JSX.Element {
  return (
    <dl class="losses">
      {losses.map((loss, i) => (
        <Fragment key={i}>
          <dt>{lossKinds[loss.kind] ?? loss.kind}</dt>
          {loss.names.map((name) => (
            <dd key={name} class="path exact">
              <Revealed text={name} />
            </dd>
          ))}
          {loss.more && <dd>and {loss.more} more</dd>}
        </Fragment>
      ))}
    </dl>
  );
}
