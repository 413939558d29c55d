// The worktrees of every machine, and their release.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { getAll, write } from "../data/http";
import { gitPatience, useLoaded } from "../data/loader";
import { hosts, newestFirst, sessions } from "../data/store";
import type { Host, Page, Release, Worktree } from "../data/types";
import { link } from "../router";
import { Action, Failure, Section, say, useFailure } from "../ui/bits";
import { Revealed } from "../ui/code";
import { baseName, dots, plural, titleOf } from "../ui/format";
import { Shown } from "../ui/loaded";
import { Sheet } from "../ui/sheet";

export function Worktrees(): JSX.Element {
  return (
    <div class="worktrees">
      {hosts.all().map((host) =>
        host.online ? (
          <OnHost key={host.id} host={host} />
        ) : (
          <Section key={host.id} title={host.name}>
            <p class="summary">Offline, so its worktrees cannot be listed.</p>
          </Section>
        ),
      )}
    </div>
  );
}

type How = { keep_branch?: boolean; force?: boolean };

async function release({ host, path }: Worktree, how: How = {}): Promise<Release["failure"]> {
  const results = await write<Page<Release>>(
    "POST",
    "worktrees/release",
    { host, paths: [path], ...how },
    undefined,
    2 * gitPatience,
  );
  return results.items[0]?.failure;
}

/** What may stand in the way of a release. */
const atStake = (w: Worktree): string[] =>
  [
    w.sessions.length > 0 && `${plural(w.sessions.length, "session")} running`,
    w.dirty && "uncommitted work",
    w.merged === false && `${plural(w.ahead ?? 0, "commit")} not in ${w.base}`,
    w.locked && "locked",
  ].filter((part) => part !== false);

function OnHost({ host }: { host: Host }): JSX.Element {
  const running = sessions.all().filter((s) => s.host === host.id && s.worktree && s.state !== "ended" && s.state !== "spawning");
  const asked = useLoaded(() => getAll<Worktree>("worktrees", { host: host.id }, gitPatience), [host.id], {
    reasons: [running.length],
  });
  const chosen = useSignal("");
  const releasing = asked.value?.find((w) => w.path === chosen.value);
  const spent = asked.value?.filter((w) => w.merged && atStake(w).length === 0) ?? [];
  const sweep = async (): Promise<void> => {
    if (!confirm(`Release ${spent.map((w) => w.key).join(", ")}? Their folders go, with the files that git ignores.`)) return;
    const refusals = [];
    for (const w of spent) refusals.push((await release(w))?.message);
    say(refusals.filter(Boolean).join(" ") || `Released ${plural(spent.length, "worktree")}.`);
    await asked.again();
  };
  const tools = spent.length > 0 && (
    <Action class="bare small" does={`Release the merged worktrees on ${host.name}`} run={sweep}>
      Release {spent.length} merged
    </Action>
  );
  const draw = (trees: Worktree[]): JSX.Element =>
    trees.length === 0 ? (
      <p class="remark">None yet. Give a new session a worktree, and it works on a branch and in a folder of its own.</p>
    ) : (
      <ul class="rows">
        {trees.map((w) => (
          <Tree key={w.path} tree={w} onRelease={() => (chosen.value = w.path)} />
        ))}
      </ul>
    );
  return (
    <>
      <Section title={host.name} tools={tools}>
        <Shown loaded={asked} draw={draw} waiting="Asking the machine…" />
      </Section>
      {releasing && <Releasing tree={releasing} changed={asked.again} onClose={() => (chosen.value = "")} />}
    </>
  );
}

function Tree({ tree: w, onRelease }: { tree: Worktree; onRelease: () => void }): JSX.Element {
  const [last] = sessions
    .all()
    .filter((s) => s.host === w.host && `${s.cwd}/`.startsWith(`${w.path}/`))
    .sort(newestFirst);
  return (
    <li class="tree" aria-label={w.key}>
      <div>
        <bdi class="title">{w.key}</bdi>
        <bdi class="place">{dots(baseName(w.repository), w.branch || "no branch")}</bdi>
      </div>
      {last && !w.missing && (
        <a class="button small" href={link("review", last.id)}>
          Review
        </a>
      )}
      <button type="button" class="button small" onClick={onRelease}>
        Release…
      </button>
      <p class="marks">
        {w.merged && <span class="tag verdict-allow">merged</span>}
        {w.missing && <span class="tag verdict-deny">missing</span>}
        {atStake(w).map((mark) => (
          <span class="tag verdict-ask">{mark}</span>
        ))}
      </p>
      {last && (
        <p class="title">
          <a href={link("s", last.id)}>
            <bdi>{titleOf(last)}</bdi>
          </a>
        </p>
      )}
    </li>
  );
}

/** Force is offered only once the machine has said why it refuses. */
function Releasing({
  tree: w,
  changed,
  onClose,
}: {
  tree: Worktree;
  changed: () => Promise<void>;
  onClose: () => void;
}): JSX.Element {
  const keep = useSignal(false);
  const refusal = useSignal("");
  const error = useFailure();
  const attempt = (force: boolean) => async (): Promise<void> => {
    error.clear();
    const failure = await release(w, { keep_branch: keep.value, force });
    await changed();
    if (failure) refusal.value = failure.message;
    else {
      say(`Released ${w.key}.`);
      onClose();
    }
  };
  return (
    <Sheet title={`Release ${w.key}`} onClose={onClose}>
      <p class="path exact">
        <Revealed text={w.path} />
      </p>
      <p class="remark">Its folder goes, with the files that git ignores.</p>
      <label class="check">
        <input
          type="checkbox"
          checked={keep.value}
          onChange={() => {
            keep.value = !keep.value;
            refusal.value = "";
          }}
        />
        <span>
          Keep the branch <bdi>reins/{w.key}</bdi>
        </span>
      </label>
      <Failure text={error.text || refusal.value} />
      {/* Apart from Release, so that a second tap cannot land on it. */}
      {refusal.value && (
        <p class="force">
          <small>
            Force stops its sessions, and loses {keep.value ? "uncommitted" : "uncommitted and unmerged"} work for good.
          </small>
          <Action class="danger small" does={`Release ${w.key}`} failed={error.report} run={attempt(true)}>
            Force
          </Action>
        </p>
      )}
      <div class="buttons">
        <Action class="primary" does={`Release ${w.key}`} failed={error.report} run={attempt(false)}>
          Release
        </Action>
      </div>
    </Sheet>
  );
}
