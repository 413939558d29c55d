// Whether a check follows each turn of a new session.
import type { JSX } from "preact";
import { saved } from "../data/saved";
import type { Host, NewSession } from "../data/types";
import { Choice } from "../ui/bits";

/** The choice is remembered for each folder. */
export function useAutoCheck(host: Host, cwd: string): { draw: JSX.Element; request: NewSession["auto_check"] } {
  /** null is none, and an empty command is the repository's. */
  const command = saved<string | null>(`new check on ${host.id} in ${cwd}`, null);
  const draw = (
    <Choice
      legend="Check"
      value={command.value === null ? "never" : "each"}
      onChange={(when) => (command.value = when === "never" ? null : "")}
      options={[
        ["never", "When I ask"],
        ["each", "After each turn"],
      ]}
    >
      {command.value !== null && (
        <div class="work-in">
          <input
            class="mono"
            aria-label="The check's command"
            placeholder="The repository's check"
            maxLength={4096}
            autocapitalize="off"
            autocorrect="off"
            spellcheck={false}
            value={command.value}
            onInput={(event) => (command.value = event.currentTarget.value)}
          />
          <small>A failure goes back to the agent, up to 3 times in a row.</small>
        </div>
      )}
    </Choice>
  );
  return { draw, request: command.value === null ? undefined : { command: command.value.trim() || undefined } };
}
