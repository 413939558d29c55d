// What a tool call would do, with nothing left out and nothing invisible.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { getText } from "../data/http";
import type { Tool } from "../data/types";
import { Action } from "../ui/bits";
import { Revealed, Scroller } from "../ui/code";
import { Changes } from "../ui/diff";
import { size } from "../ui/format";
import { showJSON } from "../ui/json";

const stringify = (value: unknown): string => (typeof value === "string" ? value : showJSON(value));

/** Where Claude Code, Codex and OpenCode put what a diff is made from. */
const inDiff = "old_string new_string content new_source changes oldString newString diff patchText files".split(" ");

/** The members of the input that the command, path or diff does not show. Any of them may change what the call does. */
function otherMembers(tool: Tool, cwd?: string): [string, unknown][] {
  if (typeof tool.input !== "object" || !tool.input) return [];
  const shown = (name: string, value: unknown): boolean =>
    value === tool.command ||
    value === tool.path ||
    (name === "cwd" && value === cwd) ||
    (Boolean(tool.diff) && inDiff.includes(name)) ||
    (name === "replace_all" && value === false);
  return Object.entries(tool.input).filter(([name, value]) => !shown(name, value));
}

export function ToolInput({ tool, cwd, onWhole }: { tool: Tool; cwd?: string; onWhole?: () => void }): JSX.Element {
  const whole = useSignal<object | undefined>(undefined);
  const { input_blob: blob } = tool;
  const members = otherMembers(tool, cwd);
  return (
    <>
      {tool.command && (
        // Never in a box that scrolls: the end of a command must not be out of sight.
        <pre class="command exact">
          <Revealed text={tool.command} />
        </pre>
      )}
      <Changes path={tool.path} diff={tool.diff} cwd={cwd} />
      {members.length > 0 && (
        <dl class="members">
          {members.map(([name, value]) => (
            <div key={name}>
              <dt>
                <Revealed text={name.replaceAll("_", " ")} />
              </dt>
              <dd>
                <Revealed text={stringify(value)} />
              </dd>
            </div>
          ))}
        </dl>
      )}
      {blob && whole.value === undefined && (
        <p class="more">
          Only the start is shown.{" "}
          <Action
            class="small"
            run={async () => {
              whole.value = JSON.parse(await getText(blob));
              onWhole?.();
            }}
          >
            Show all {size(blob.size)}
          </Action>
        </p>
      )}
      {whole.value && (
        <div class="code">
          <Scroller label="The whole input">
            {Object.entries(whole.value).map(([name, value]) => (
              <pre key={name} class="exact">
                <Revealed text={`${name}: ${stringify(value)}`} />
              </pre>
            ))}
          </Scroller>
        </div>
      )}
    </>
  );
}
