// The worktrees of every machine.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { getAll } from "../data/http";
import { gitPatience, useLoaded } from "../data/loader";
import { hosts, newestFirst, sessions } from "../data/store";
import type { Host, Worktree } from "../data/types";
import { link } from "../router";
import { Action, Section, say } from "../ui/bits";
import { Revealed } from "../ui/code";
import { baseName, dots, plural, titleOf } from "../ui/format";
import { Shown } from "../ui/loaded";
import { Releasing, release, trashDays } from "./release";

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
  const asked = useLoaded(() => getAll("/worktrees", { query: { host: host.id }, timeout: gitPatience }), [host.id], {
    reasons: [running.length],
  });
  const chosen = useSignal("");
  const trash = useSignal<string[]>([]);
  const kept = (folder?: string): void => {
    if (folder) trash.value = [...trash.value, folder];
  };
  const releasing = asked.value?.find((w) => w.path === chosen.value);
  const spent = asked.value?.filter((w) => w.merged && atStake(w).length === 0) ?? [];
  const sweep = async (): Promise<void> => {
    const keys = spent.map((w) => w.key).join(", ");
    if (!confirm(`Release ${keys}? Files that git ignores are kept in the machine's trash for ${trashDays} days.`)) return;
    const refusals = [];
    for (const w of spent) {
      const result = await release(w);
      kept(result?.trash);
      refusals.push(result?.failure?.message);
    }
    say(refusals.filter(Boolean).join(" ") || `Released ${plural(spent.length, "worktree")}.`);
    await asked.again();
  };
  const tools = spent.length > 0 && (
    <Action class="bare small" does={`Release the merged worktrees on ${host.name}`} run={sweep}>
      Release {spent.length} {spent.some((w) => w.no_commits) ? "unused" : "merged"}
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
        {trash.value.length > 0 && (
          <div class="remark kept" role="status">
            What git did not hold is kept for {trashDays} days in:
            {trash.value.map((folder) => (
              <p key={folder} class="path exact">
                <Revealed text={folder} />
              </p>
            ))}
          </div>
        )}
        <Shown loaded={asked} draw={draw} waiting="Asking the machine…" />
      </Section>
      {releasing && <Releasing tree={releasing} changed={asked.again} kept={kept} onClose={() => (chosen.value = "")} />}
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
        {w.no_commits ? <span class="tag">no commits</span> : w.merged && <span class="tag verdict-allow">merged</span>}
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
