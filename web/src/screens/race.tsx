// The attempts of a race, side by side, each with its diff a tap away.
import type { JSX } from "preact";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import { isBusy, loaded, sessions, time } from "../data/store";
import type { Session } from "../data/types";
import { link } from "../router";
import { Screen, StatusDot } from "../ui/bits";
import { activityOf, cost, dots, duration, failureOf, plural, statusOf, titleOf, tokens, undoneOf } from "../ui/format";
import { CheckSummary, Counts } from "../ui/job";
import { Shown } from "../ui/loaded";
import { now } from "../ui/page";

export function RaceScreen({ id }: { id: string }): JSX.Element {
  const load = async (): Promise<Session[]> =>
    sessions.load(get("/sessions/{id}/race", { path: { id } }).then((race) => race.sessions));
  const race = useLoaded(load, [id], { reasons: [loaded.value] });
  return (
    <Screen title="Race">
      <Shown
        loaded={race}
        draw={(all) => (
          <>
            <p class="summary">
              <bdi>{titleOf(all[0])}</bdi>
            </p>
            <ul class="rows">
              {all.map((s) => (
                <Attempt key={s.id} session={sessions.get(s.id) ?? s} />
              ))}
            </ul>
            <p class="note">Landing one attempt archives the others. Their worktrees stay.</p>
          </>
        )}
      />
    </Screen>
  );
}

function Attempt({ session: s }: { session: Session }): JSX.Element {
  const { started_at: start, ended_at: end, landed } = s.race ?? {};
  const state = landed ? "Landed" : s.archived ? "Archived" : isBusy(s) ? activityOf(s) : (failureOf(s) ?? statusOf(s));
  const check = landed ? s.race?.check : s.check;
  const reviewable = may("operator") && start !== undefined && !landed;
  return (
    <li class="device attempt">
      <div>
        <a class="title" href={link("s", s.id)}>
          <StatusDot session={s} /> <bdi>{dots(s.agent, s.model)}</bdi>
        </a>
        <small class={s.status === "failed" ? "bad" : undefined}>
          <bdi>{dots(state, !isBusy(s) && undoneOf(s))}</bdi>
        </small>
        {check ? <CheckSummary result={check} /> : reviewable && !isBusy(s) && <DiffSize session={s} />}
        <small>{dots(start && duration((end ? time(end) : now.value) - time(start)), cost(s.usage) || tokens(s.usage))}</small>
      </div>
      {reviewable && (
        <a class="button small" href={link("review", s.id)}>
          Diff
        </a>
      )}
    </li>
  );
}

/** For an attempt without a check, whose result would have it. */
function DiffSize({ session }: { session: Session }): JSX.Element | null {
  const diff = useLoaded(() => get("/sessions/{id}/diff", { path: { id: session.id } }), [session.id, session.last_seq]).value;
  if (!diff) return null;
  const sum = (member: "added" | "removed"): number => diff.files.reduce((lines, file) => lines + file[member], 0);
  return (
    <span class="checked">
      {plural(diff.files.length + diff.more, "file")} <Counts added={sum("added")} removed={sum("removed")} />
    </span>
  );
}
