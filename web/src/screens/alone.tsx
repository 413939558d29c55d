// The part of the new-session screen for work that is left alone: its limits, and whether it is a race or a schedule.
import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { Refusal, write } from "../data/http";
import { postOnce } from "../data/once";
import { saved } from "../data/saved";
import { sessions } from "../data/store";
import type { NewSession } from "../data/types";
import { Choice } from "../ui/bits";

type FieldProps = { label: string; hint: string; value: Signal<string>; numeric?: boolean };

function Field({ label, hint, value, numeric }: FieldProps): JSX.Element {
  return (
    <label>
      {label}
      <input
        class="mono"
        placeholder={hint}
        inputMode={numeric ? "decimal" : undefined}
        autocapitalize="off"
        autocorrect="off"
        spellcheck={false}
        value={value.value}
        onInput={(event) => (value.value = event.currentTarget.value)}
      />
    </label>
  );
}

const invalid = (detail: string): Refusal => new Refusal({ status: 422, title: "Invalid", code: "invalid_request", detail });

/** Nothing typed is no limit. Whatever else is no amount must not become that. */
function amount(typed: string, what: string, times = 1): number | undefined {
  if (!typed.trim()) return undefined;
  const value = /^\s*\d*\.?\d+\s*$/.test(typed) ? Number(typed) * times : 0;
  if (value > 0) return times > 1 ? Math.ceil(value) : value;
  throw invalid(`Give ${what} as a number above 0, such as 2.5.`);
}

const listOf = (typed: string): string[] => typed.split(",").flatMap((item) => item.trim() || []);

export type Alone = {
  draw: JSX.Element;
  verb: string;
  /** Makes the session, the race or the schedule, and returns the route that shows it. */
  start: (request: NewSession) => Promise<string[]>;
};

/** declined says that the person has chosen against a sandbox, and pickWorktree has the screen choose one. */
export function useAlone(declined: boolean, pickWorktree: () => void): Alone {
  const kind = saved<string>("draft new kind", "watched");
  const [dollars, millions, minutes] = [saved("new dollars", ""), saved("new tokens", ""), saved("new minutes", "")];
  const [rivals, name, cron] = [saved("new rivals", ""), saved("draft new schedule", ""), saved("draft new cron", "")];
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

  const leftAlone = (request: NewSession): NewSession => ({
    ...request,
    queue: true,
    keep_going: true,
    budget_usd: amount(dollars.value, "the dollars"),
    budget_tokens: amount(millions.value, "the tokens", 1e6),
    time_limit_ms: amount(minutes.value, "the minutes", 60_000),
  });
  async function race(task: NewSession): Promise<string[]> {
    const others = listOf(rivals.value).map((rival) => {
      const [agent, ...model] = rival.split(":");
      return { agent, model: model.join(":") || undefined };
    });
    if (others.length === 0) throw invalid("Name who it races against.");
    // A model and an effort belong to one agent.
    const entrants = [{ agent: task.agent, model: task.model }, ...others];
    const body = { task: { ...task, model: undefined, effort: undefined }, entrants };
    const made = await postOnce("race in doubt", body, (key) => write("post", "/races", { body, key }));
    return ["race", made.sessions[0]?.id ?? ""];
  }
  async function schedule(task: NewSession): Promise<string[]> {
    if (!task.sandboxed && !declined && !confirm("This machine has no sandbox. Run the schedule without one?"))
      throw invalid("No schedule was made.");
    // The name that the screen suggests would have all its sessions share one worktree.
    const own = { no_sandbox: !task.sandboxed, no_worktree: !task.worktree, task: { ...task, worktree: undefined } };
    const body = { name: name.value.trim(), cron: cron.value, zone, ...own };
    await postOnce("schedule in doubt", body, (key) => write("post", "/schedules", { body, key }));
    return ["sessions", "schedules"];
  }
  async function session(body: NewSession): Promise<string[]> {
    return ["s", (await sessions.load(postOnce("new in doubt", body, (key) => write("post", "/sessions", { body, key })))).id];
  }
  async function start(request: NewSession): Promise<string[]> {
    const chosen = kind.value;
    if (chosen === "watched") return session(request);
    const route = await (chosen === "race" ? race : chosen === "schedule" ? schedule : session)(leftAlone(request));
    if (chosen !== "alone") kind.value = "watched";
    return route;
  }

  const draw = (
    <Choice
      legend="Run"
      value={kind.value}
      onChange={(chosen) => {
        kind.value = chosen;
        if (chosen === "schedule" || chosen === "race") pickWorktree();
      }}
      options={[
        ["watched", "Now"],
        ["alone", "Left alone"],
        ["race", "Race"],
        ["schedule", "Schedule"],
      ]}
    >
      {kind.value !== "watched" && (
        <div class="work-in alone">
          {kind.value === "race" && <Field label="Against" hint="codex, claude:opus" value={rivals} />}
          {kind.value === "schedule" && <Field label="Name" hint="nightly-deps" value={name} />}
          {kind.value === "schedule" && <Field label="Cron" hint="30 2 * * mon-fri" value={cron} />}
          <Field label="Dollars" hint="No limit" value={dollars} numeric />
          <Field label="Million tokens" hint="No limit" value={millions} numeric />
          <Field label="Minutes" hint="No limit" value={minutes} numeric />
          <small>
            {kind.value === "race" && "Each attempt gets a worktree. "}
            {kind.value === "schedule" && `Times are in ${zone}. With a worktree, each session gets a new one. `}
            It waits if the machine is full, and goes on by itself after a rate limit or a reboot.
          </small>
        </div>
      )}
    </Choice>
  );
  return { draw, verb: kind.value === "schedule" ? "Schedule" : "Start", start };
}
