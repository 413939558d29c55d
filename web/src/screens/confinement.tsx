// The parts of the new-session screen that say what the agent can reach.
import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { isGuestOn, whyNoSandbox } from "../data/sandbox";
import type { Host } from "../data/types";
import { Choice } from "../ui/bits";

const maxFolders = 16;

/** Why a session on the host must be sandboxed, or "". */
function whyRequired(host: Host): string {
  if (host.sandbox?.always) return "This machine sandboxes every session.";
  return isGuestOn(host) ? "On this machine only an admin may do without the sandbox." : "";
}

/** A session gets a sandbox wherever there is one, unless the person declines it and may. */
export const getsSandbox = (host: Host, declined: boolean): boolean => !whyNoSandbox(host) && !(declined && !whyRequired(host));

export function SandboxChoice({ host, declined }: { host: Host; declined: Signal<boolean> }): JSX.Element {
  const [required, missing] = [whyRequired(host), whyNoSandbox(host)];
  const on = getsSandbox(host, declined.value);
  const about = on ? "It changes only its own folders, needs no approvals there, and asks before it connects anywhere new." : "";
  return (
    <Choice
      legend="Sandbox"
      value={on ? "on" : required ? "" : "off"}
      onChange={(chosen) => (declined.value = chosen === "off")}
      options={[
        ["on", "Sandboxed"],
        ["off", "No sandbox"],
      ]}
      disabled={[missing && "on", required && "off"]}
    >
      <small class={required && missing ? "bad" : undefined}>
        <bdi>
          {[about, required, missing].filter(Boolean).join(" ") || "It runs as the machine's user, and asks before it acts."}
        </bdi>
      </small>
    </Choice>
  );
}

export function AddedFolders({ chosen }: { chosen: Signal<string[]> }): JSX.Element {
  const folders = chosen.value;
  return (
    <div class="added">
      {folders.map((path, i) => (
        <div key={i}>
          <input
            class="mono"
            aria-label={`Added folder ${i + 1}`}
            placeholder="An absolute path"
            autocapitalize="off"
            autocorrect="off"
            spellcheck={false}
            value={path}
            onInput={(event) => (chosen.value = folders.with(i, event.currentTarget.value))}
          />
          <button
            type="button"
            class="button small"
            aria-label={`Remove added folder ${i + 1}`}
            onClick={() => (chosen.value = folders.toSpliced(i, 1))}
          >
            Remove
          </button>
        </div>
      ))}
      {folders.length < maxFolders && (
        <button type="button" class="button small bare" onClick={() => (chosen.value = [...folders, ""])}>
          Add a folder
        </button>
      )}
    </div>
  );
}
