// The hub's schedules. They are made under New.
import type { JSX } from "preact";
import { getAll, write } from "../data/http";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import { info, sessions, time } from "../data/store";
import type { Schedule } from "../data/types";
import { go, link } from "../router";
import { Action, Empty } from "../ui/bits";
import { dots, moment } from "../ui/format";
import { Shown } from "../ui/loaded";
import { now } from "../ui/page";

export function Schedules(): JSX.Element {
  const schedules = useLoaded(() => getAll("/schedules"), [], { every: 15_000 });
  const draw = (all: Schedule[]): JSX.Element =>
    all.length === 0 ? (
      <Empty icon="list" title="No schedules">
        Make one under New, or with reins schedule add.
      </Empty>
    ) : (
      <ul class="rows">
        {all.map((schedule) => (
          <Row key={schedule.name} schedule={schedule} reload={schedules.again} />
        ))}
      </ul>
    );
  return <Shown loaded={schedules} draw={draw} />;
}

function nextOf({ next_at: next, problem }: Schedule): string {
  if (!next) return dots("Paused", problem);
  if (time(next) < now.value) return "Due once its last session has ended";
  return `Next ${time(next) - now.value < 6 * 86_400_000 ? moment(next) : new Date(next).toLocaleString()}`;
}

function Row({ schedule, reload }: { schedule: Schedule; reload: () => Promise<void> }): JSX.Element {
  const { name, paused, last_session: last } = schedule;
  const path = { name };
  const verb = paused ? "Resume" : "Pause";
  const run = async (): Promise<void> => go("s", (await sessions.load(write("post", "/schedules/{name}/run", { path }))).id);
  const toggle = (): Promise<void> => write("patch", "/schedules/{name}", { path, body: { paused: !paused } }).then(reload);
  const remove = async (): Promise<void> => {
    if (confirm(`Delete the schedule ${name}? Its sessions stay.`))
      await write("delete", "/schedules/{name}", { path }).then(reload);
  };
  return (
    <li class="schedule">
      <bdi class="title">{name}</bdi>
      <bdi class="task">{schedule.task.prompt?.slice(0, 300)}</bdi>
      <small>
        <code>{schedule.cron}</code> {dots(schedule.zone, schedule.no_sandbox && "no sandbox", schedule.by)}
      </small>
      <small class={schedule.problem ? "bad" : undefined}>{nextOf(schedule)}</small>
      <span class="tools">
        {last && (
          <a class="button small" href={link("s", last)}>
            Last session
          </a>
        )}
        {(may("admin") || (may("operator") && schedule.by === info.value?.user)) && (
          <>
            <Action class="small" does={`Run ${name}`} run={run}>
              Run now
            </Action>
            <Action class="small" does={`${verb} ${name}`} run={toggle}>
              {verb}
            </Action>
            <Action class="small" does={`Delete ${name}`} run={remove}>
              Delete…
            </Action>
          </>
        )}
      </span>
    </li>
  );
}
