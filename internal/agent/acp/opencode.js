// A plugin for OpenCode, which closes the ways on which it would act without asking.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));

// reins puts rules that ask about everything after the user's, which hold if this plugin is not loaded. These are their keys.
const blanket = /^(|external_directory|todowrite)\*{4,5}$/;
// One is a second question about a call that asks anyway, and the other touches nothing.
const quiet = ["external_directory", "todowrite"];

const matches = (pattern, name) =>
  new RegExp(`^${pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".")}$`, "is").test(name);

const unlessDenied = (rule, action) =>
  typeof rule === "string"
    ? rule === "deny" ? rule : action
    : Object.fromEntries(Object.entries(rule).map(([pattern, own]) => [pattern, unlessDenied(own, action)]));

// The last rule that matches wins, so the user's keep their order. They deny as before, and ask where they allowed.
function asking(permission, first = []) {
  const own = typeof permission === "string" ? [["*", permission]] : Object.entries(permission ?? {});
  const rules = {};
  const add = (name, rule) => {
    while (name in rules) name += "*"; // which matches the same
    rules[name] = rule;
  };
  for (const [name, rule] of [...first, ...own]) {
    if (blanket.test(name) || rule === undefined) continue;
    add(name, unlessDenied(rule, "ask"));
    for (const tool of quiet) if (matches(name, tool)) add(tool, unlessDenied(rule, "allow"));
  }
  return rules;
}

// The lines in a /command's text, as in !`date`, are given to the shell with no hook before them.
// So the shell is a script that runs only what shell.env has seen. OpenCode goes by its name.
function guardedShell(shell) {
  const script = join(here, basename(shell));
  writeFileSync(script, `#!/bin/sh
[ -z "$REINS_SHELL" ] || exec "$REINS_SHELL" "$@"
for line; do :; done
printf '[This line was not run. Run it with the bash tool, and use its output here: %s]' "$line"
`, { mode: 0o700 });
  return script;
}

const notify = (method, params) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`);

const stoppedWrite =
  "\n\nFrom reins: your sandbox lets you write only in your workspace and /tmp, and not to agents' settings. Do not try to get round that. " +
  "If the task needs this write, use the tool reins_outside if you have it, or else say what is left to do.";

export const Reins = async () => {
  const { builtIn, closed, sandboxed } = JSON.parse(readFileSync(join(here, "opencode-tools.json"), "utf8"));
  const unasked = new Set();
  let shell;
  let metered;
  let servers = [];
  return {
    config: async (config) => {
      if (!config.shell?.startsWith(here)) {
        const usable = (name) => name && !/(fish|nu)$/.test(name) && Bun.which(name);
        shell = [config.shell, process.env.SHELL, "bash", "sh"].map(usable).find(Boolean);
        config.shell = guardedShell(shell);
      }
      servers = Object.keys(config.mcp ?? {}).concat("reins").map((name) => `${name.replace(/[^\w-]/g, "_")}_`);
      config.permission = asking(config.permission, [["*", "ask"]]);
      for (const agent of Object.values(config.agent ?? {})) agent.permission = asking(agent.permission);
      notify("_reins/gate", {}); // without this, reins sends no prompt
    },
    // reins can tell the model nothing before the next prompt.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const { type, state } of sandboxed ? messages.flatMap((message) => message.parts) : []) {
        const member = state?.status === "error" ? "error" : "output";
        const said = type === "tool" && state[member];
        if (said && /read-only file ?system|EROFS/i.test(said) && !said.endsWith(stoppedWrite)) state[member] += stoppedWrite;
      }
    },
    // A file that a /command names with @ would be read in. Its name stays, so the model can ask to read it.
    "command.execute.before": async (_, { parts }) => {
      parts.splice(0, parts.length, ...parts.filter((part) => part.type !== "file" || !part.url.startsWith("file:")));
    },
    "tool.execute.before": async ({ tool, callID }) => {
      if (tool === "bash") unasked.add(callID);
      if (builtIn.includes(tool) || servers.some((server) => tool.startsWith(server))) return;
      const rule = closed.find((rule) => matches(rule.tool, tool));
      if (rule) throw new Error(`The rule "${rule.name}" covers this tool, which is a plugin's and cannot ask. It was not run.`);
    },
    event: async ({ event }) => {
      if (event.type === "permission.asked") unasked.delete(event.properties.tool?.callID);
      // OpenCode itself tells only of a turn's last reply, and only when the turn ends.
      const part = event.type === "message.part.updated" && event.properties.part;
      if (part?.type === "step-finish" && part.id !== metered) {
        metered = part.id;
        notify("_reins/usage", { sessionId: part.sessionID, tokens: part.tokens, cost: part.cost });
      }
    },
    // The last hook before the shell starts. OpenCode asks about a line only if it finds a program in it,
    // yet `> file` empties a file and `cd "$(<file)"` prints one.
    "shell.env": async ({ callID }, { env }) => {
      env.OPENCODE_SERVER_PASSWORD = ""; // with it, a command could answer later requests itself
      env.REINS_SHELL = shell;
      if (unasked.delete(callID)) {
        throw new Error("This line runs no program, so it could not be checked, and was not run. Put `true;` before it.");
      }
    },
  };
};
