// Choosing a model, an effort and a mode, for a new session or a running one.
import type { JSX } from "preact";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { saved } from "../data/saved";
import { hosts } from "../data/store";
import type { Capabilities, Host, Model, SessionUpdate } from "../data/types";
import { can } from "../ui/agent";
import { Choice } from "../ui/bits";
import { modes } from "../ui/format";

type Settings = Pick<SessionUpdate, "model" | "mode" | "effort">;

/** Asking starts the agent, so it is done once per visit; the last list shows meanwhile. */
const asked = new Set<string>();

const meanings: Record<string, string> = {
  default: "Edits and commands wait for you.",
  acceptEdits: "Edits in the folder go ahead. Other commands wait for you.",
  plan: "The agent reads and plans, and waits for you to approve.",
  bypassPermissions: "Nothing waits for you, but what the gate holds.",
};

/** The default comes first, and whatever is in force is among the choices even if the agent does not list it. */
function including(options: [string, string][], value: string): [string, string][] {
  const all = new Map([["default", "Default"], ...options]);
  return [...all.set(value, all.get(value) ?? value)];
}

/** A host that knows only protocol 9 does not say what it allows, and is given the benefit of the doubt. */
const mayBypass = (host?: Host): boolean => !host || host.plain || (host.allow?.includes("bypass") ?? false);

type Props = { host: string; agent: string; able?: Capabilities; settings: Settings; onChange: (change: Settings) => void };

export function AgentSettings({ host, agent, able, settings, onChange }: Props): JSX.Element {
  const key = `models ${host} ${agent}`;
  const models = saved<Model[]>(key, []);
  const online = hosts.get(host)?.online;
  const list = async (): Promise<void> => {
    if (!online || !(can(able, "model") || can(able, "effort")) || asked.has(key)) return;
    models.value = (await get("/models", { query: { host, agent }, timeout: 60_000 })).items;
    asked.add(key);
  };
  const { error } = useLoaded(list, [key, online]);

  const { model = "default", effort = "default", mode = "default" } = settings;
  const efforts = models.value.find((m) => m.id === model)?.efforts ?? able?.efforts ?? [];
  const offered = (able?.modes ?? Object.keys(modes)).filter(
    (name) => name !== "bypassPermissions" || mayBypass(hosts.get(host)),
  );
  return (
    <>
      {can(able, "model") && (
        <Choice
          legend="Model"
          value={model}
          onChange={(chosen) => onChange({ model: chosen })}
          options={including(
            models.value.filter((m) => m.id !== "default").map((m) => [m.id, m.name]),
            model,
          )}
        >
          {error && <p class="bad">{error}</p>}
        </Choice>
      )}
      {can(able, "effort") && (
        <Choice
          legend="Effort"
          value={effort}
          onChange={(chosen) => onChange({ effort: chosen })}
          options={including(
            efforts.map((level) => [level, level.charAt(0).toUpperCase() + level.slice(1)]),
            effort,
          )}
        />
      )}
      {offered.length > 0 && (
        <Choice
          legend="Mode"
          value={mode}
          onChange={(chosen) => onChange({ mode: chosen })}
          options={including(
            offered.map((name) => [name, modes[name] ?? name]),
            mode,
          )}
        >
          <small>{meanings[mode] ?? "One of the agent's own modes. The policy still holds."}</small>
        </Choice>
      )}
    </>
  );
}
