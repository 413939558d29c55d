import type { JSX } from "preact";
import type { Match } from "../data/types";
import { Revealed } from "../ui/code";

export function VerdictTag({ action }: { action: string }): JSX.Element {
  return <span class={["allow", "ask", "deny"].includes(action) ? `tag verdict-${action}` : "tag"}>{action}</span>;
}

/** Patterns, exactly as the gate has them. */
export function Covers({ covers, action }: { covers: Match[]; action?: string }): JSX.Element {
  return (
    <ul class="covers">
      {covers.map(({ tool, command, path, domain }) => (
        <li>
          {action && <VerdictTag action={action} />}
          <span class="tag">{tool}</span>
          <span class="path exact">
            {command || path || domain ? <Revealed text={command || path || domain || ""} /> : "any input"}
          </span>
        </li>
      ))}
    </ul>
  );
}
