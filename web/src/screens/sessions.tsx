// Lists of sessions. They are in order of birth, so that rows stay where they are.
import type { ComponentChildren, JSX } from "preact";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import { isBusy, loaded, loadSessions, newestFirst, nextPage, sessions } from "../data/store";
import type { Session } from "../data/types";
import { Transcripts } from "../hosts/transcripts";
import { link, replace } from "../router";
import { Action, Ago, Choice, Empty, Place, Screen, StatusDot } from "../ui/bits";
import { activityOf, cost, dots, failureOf, statusOf, titleOf, undoneOf } from "../ui/format";
import { CheckSummary } from "../ui/job";
import { Missing } from "../ui/loaded";
import { Schedules } from "./schedules";
import { Worktrees } from "./worktrees";

const listed = (archived: boolean): Session[] =>
  sessions
    .all()
    .filter((s) => Boolean(s.archived) === archived)
    .sort(newestFirst);

export function Sessions({ shown }: { shown: string }): JSX.Element {
  const views = {
    current: "Current",
    archived: "Archived",
    ...(may("operator") && { worktrees: "Worktrees", import: "Import" }),
  };
  const view = Object.hasOwn(views, shown) ? shown : "current";
  if (shown === "schedules")
    return (
      <Screen title="Schedules">
        <Schedules />
      </Screen>
    );
  const tools = (
    <a class="button small bare" href={link("sessions", "schedules")}>
      Schedules
    </a>
  );
  return (
    <Screen title="Sessions" tools={tools}>
      <Choice
        legend="Show"
        compact
        value={view}
        onChange={(chosen) => replace("sessions", chosen)}
        options={Object.entries(views)}
      />
      {view === "worktrees" && <Worktrees />}
      {view === "import" && <Transcripts />}
      {(view === "current" || view === "archived") && <Listed archived={view === "archived"} />}
    </Screen>
  );
}

function Listed({ archived }: { archived: boolean }): JSX.Element {
  const view = archived ? "archived" : "current";
  const next = nextPage.value[view];
  // The stream keeps the list current, and the current sessions come with the first load.
  const first = useLoaded(async () => loaded.value && next === undefined && loadSessions(view), [view, loaded.value]);
  const rows = listed(archived);

  return (
    <>
      {rows.length > 0 && <SessionRows sessions={rows} />}
      {next === undefined && <Missing loaded={first} />}
      {rows.length === 0 && next === null && (
        <Empty icon="list" title={archived ? "Nothing is archived" : "No sessions yet"}>
          {archived ? "An archived session leaves the lists, and can still be searched." : "Start one here, or with reins run."}
        </Empty>
      )}
      {next && (
        <Action class="wide" run={() => loadSessions(view)}>
          Show older
        </Action>
      )}
    </>
  );
}

/** The last message, without its code blocks or the marks that Markdown would draw. */
const gist = (s: Session): string => s.last_message?.replace(/```.*?(?:```|$)|\*\*|`|(^| )#+ /g, "$1").trim() || statusOf(s);

export function SessionRows({ sessions: rows, children }: { sessions: Session[]; children?: ComponentChildren }): JSX.Element {
  return (
    <ul class="rows">
      {children}
      {rows.map((s) => (
        <li key={s.id}>
          <a class={s.unread ? "row unread" : "row"} href={link("s", s.id)} data-stop>
            <StatusDot session={s} />
            <bdi class="title">{titleOf(s)}</bdi>
            <Ago at={s.updated_at} />
            <bdi class={s.status === "failed" ? "line bad" : "line"}>
              {isBusy(s) ? activityOf(s) : dots(undoneOf(s), failureOf(s) ?? gist(s))}
            </bdi>
            {s.check && !isBusy(s) && <CheckSummary result={s.check} />}
            <Place session={s} />
            <span class="cost">{cost(s.usage)}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}

/** The short list beside every screen on a wide display. */
export function SessionList({ current }: { current?: string }): JSX.Element {
  return (
    <ul class="recent" aria-label="Recent sessions">
      {listed(false)
        .slice(0, 50)
        .map((s) => (
          <li key={s.id}>
            <a
              class={s.unread ? "unread" : undefined}
              href={link("s", s.id)}
              aria-current={s.id === current ? "page" : undefined}
            >
              <StatusDot session={s} />
              <bdi class="title">{titleOf(s)}</bdi>
            </a>
          </li>
        ))}
    </ul>
  );
}
