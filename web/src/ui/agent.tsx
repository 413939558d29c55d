// What an agent can do, and how much of it the gate sees.
import type { ComponentChildren, JSX } from "preact";
import { newestFirst, sessions } from "../data/store";
import type { Capabilities, Host } from "../data/types";
import { Icon } from "./icons";

type Feature = "steer" | "resume" | "fork" | "images" | "pdfs" | "model" | "effort" | "tokens" | "cost";

/** An agent that no host has described is given the benefit of the doubt, as the hub does. */
export const can = (agent: Capabilities | undefined, feature: Feature): boolean => agent?.features.includes(feature) ?? true;

/** A host only guesses at an agent that speaks for itself, so its word in the latest session counts for more. */
export function capabilitiesOn(host: Host, agent = ""): Capabilities | undefined {
  const offered = host.capabilities?.[agent];
  if (!offered?.provisional) return offered;
  const told = sessions
    .all()
    .filter((s) => s.host === host.id && s.agent === agent && s.capabilities && !s.capabilities.provisional);
  return told.sort(newestFirst)[0]?.capabilities ?? offered;
}

const withCode = (text?: string): ComponentChildren => text?.split("`").map((part, i) => (i % 2 ? <code>{part}</code> : part));

export function GateNote({ agent, sandboxed }: { agent?: Capabilities; sandboxed?: boolean }): JSX.Element | null {
  if (!agent || agent.gate === "full") return null;
  return (
    <p class="gate-note" role="note">
      <Icon name="shield" />
      <span>
        <b>
          With <bdi>{agent.title}</bdi> the gate is partial.
        </b>{" "}
        {agent.gate_misses && "Not judged: "}
        {withCode(agent.gate_misses)}
        {sandboxed && agent.sandbox_note && (
          <>
            {" "}
            <b>In the sandbox:</b> {withCode(agent.sandbox_note)}
          </>
        )}
      </span>
    </p>
  );
}
