// Starting a session. Every choice is one tap, and starts out as it was last time.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { attempt } from "../data/deeds";
import { saved } from "../data/saved";
import { hosts, loaded, newestFirst, sessions } from "../data/store";
import type { Host, Join, NewSession } from "../data/types";
import { JoinChoice } from "../mesh/join";
import { go, route } from "../router";
import { AttachButton, Attached, useDraft } from "../session/draft";
import { AgentSettings } from "../session/settings";
import { capabilitiesOn, GateNote } from "../ui/agent";
import { Choice, Empty, Failure, Screen, useFailure } from "../ui/bits";
import { TextBox } from "../ui/field";
import { baseName } from "../ui/format";
import { hasKeyboard } from "../ui/page";
import { Unreached } from "../ui/unreached";
import { useAlone } from "./alone";
import { useAutoCheck } from "./autocheck";
import { AddedFolders, getsSandbox, SandboxChoice } from "./confinement";
import { useWorkIn } from "./workin";

export function NewSessionScreen(): JSX.Element {
  const chosen = saved("new host", "");
  const all = hosts.all();
  const host = hosts.get(chosen.value) ?? all.find((h) => h.online) ?? all[0];
  return (
    <Screen title="New session">
      <Unreached />
      {loaded.value && !host && (
        <Empty icon="alert" title="No machine has joined">
          Run reins pair on the hub, and the command it prints on a machine that has a coding agent.
        </Empty>
      )}
      {loaded.value && host && (
        <>
          <Choice
            legend="Machine"
            value={host.id}
            onChange={(id) => (chosen.value = id)}
            options={all.map((h) => [h.id, h.online ? h.name : `${h.name} (offline)`])}
          >
            {host.held && <small>This machine is held off since a restore, until an admin lets it in.</small>}
            {!host.online && !host.held && <small>This machine is offline. The session starts when it is back.</small>}
          </Choice>
          <Form key={host.id} host={host} />
        </>
      )}
    </Screen>
  );
}

function recentFolders(host: Host): string[] {
  const used = sessions.all().filter((s) => s.host === host.id);
  return [...new Set([...used.sort(newestFirst).map((s) => s.worktree_of ?? s.cwd), ...host.roots])].slice(0, 8);
}

function Form({ host }: { host: Host }): JSX.Element {
  const folders = recentFolders(host);
  const choices = saved<NewSession>(`new on ${host.id}`, {});
  const usual = host.agents.find((name) => name === "claude") ?? host.agents[0];
  const { cwd = folders[0] ?? "", agent: last = usual, ...lastSettings } = choices.value;
  // Settings belong to an agent, and the one of last time may be gone.
  const agent = host.agents.find((name) => name === last) ?? usual;
  const settings: NewSession = agent === last ? lastSettings : {};
  const able = capabilitiesOn(host, agent);
  const choose = (change: NewSession): void => {
    choices.value = { cwd: choices.value.cwd, agent, ...settings, ...change };
  };
  const draft = useDraft("new", able);
  const workIn = useWorkIn(host, cwd.trim(), draft.text);
  const check = useAutoCheck(host, cwd.trim());
  const join = saved<Join | null>("draft new member", null);
  const declined = saved("draft new without sandbox", false);
  const alone = useAlone(declined.value, workIn.pickWorktree);
  const added = saved<string[]>(`draft new folders on ${host.id}`, []);
  const sandboxed = getsSandbox(host, declined.value);
  const busy = useSignal(false);
  const failure = useFailure();
  useEffect(failure.clear, [workIn.chosen, join.value, declined.value, added.value]);

  async function start(): Promise<void> {
    if (busy.value || draft.uploads.length > 0) return;
    const request: NewSession = { ...settings, host: host.id, agent, cwd: cwd.trim(), attachments: draft.attachments };
    request.prompt = draft.text.trim() ? draft.text : undefined;
    request.auto_check = check.request;
    request.sandboxed = sandboxed || undefined;
    const further = new Set(added.value.map((path) => path.trim()).filter(Boolean));
    request.add_dirs = host.sandbox && further.size > 0 ? [...further] : undefined;
    Object.assign(request, workIn.settle());
    if (request.worktree === "") {
      failure.report("Give the worktree a name.");
      return;
    }
    request.mesh = join.value ?? undefined;
    if (request.mesh?.name.trim() === "") {
      failure.report("Give it a name for the mesh.");
      return;
    }
    const create = async (): Promise<void> => {
      const made = await alone.start(request);
      draft.clear();
      workIn.clear();
      join.value = null;
      added.value = [];
      // Running unconfined or unasked is chosen each time.
      declined.value = false;
      if (settings.mode === "bypassPermissions") choose({ mode: undefined });
      if (route.peek()[0] === "new") go(...made);
    };
    busy.value = true;
    await attempt("Start a session, whose draft is kept under New", create, failure.report);
    busy.value = false;
  }

  const shortName = (path: string): string =>
    folders.filter((other) => baseName(other) === baseName(path)).length > 1
      ? path.split("/").slice(-2).join("/")
      : baseName(path);
  return (
    <>
      <Choice
        legend="Folder"
        value={cwd}
        onChange={(path) => choose({ cwd: path })}
        options={folders.map((f) => [f, shortName(f)])}
      >
        <input
          class="mono"
          aria-label="The folder's path"
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
          value={cwd}
          onInput={(event) => choose({ cwd: event.currentTarget.value })}
        />
      </Choice>
      {host.sandbox && <AddedFolders chosen={added} />}
      {workIn.draw}
      <SandboxChoice host={host} declined={declined} />
      {check.draw}
      <Choice
        legend="Agent"
        value={agent ?? ""}
        onChange={(name) => {
          const mode = capabilitiesOn(host, name)?.modes.find((offered) => offered === settings.mode);
          choose({ agent: name, model: undefined, effort: undefined, mode });
        }}
        options={host.agents.map((name) => [name, capabilitiesOn(host, name)?.title ?? name])}
      >
        {host.agents.length === 0 && (
          <p class="bad">
            No agent was found on this machine. Install Claude Code, Codex or OpenCode there, and start reins again.
          </p>
        )}
      </Choice>
      <GateNote agent={able} sandboxed={sandboxed} />
      {agent && <AgentSettings key={agent} host={host.id} agent={agent} able={able} settings={settings} onChange={choose} />}
      {alone.draw}
      <JoinChoice chosen={join} />
      <div class="starter">
        <Failure text={failure.text} />
        <div class="composer">
          <Attached draft={draft} />
          <TextBox
            label="What should the agent do?"
            rows={2}
            value={draft.text}
            onInput={draft.write}
            onEnter={start}
            onFiles={draft.attach}
            focus={hasKeyboard()}
          />
          <div class="composer-tools">
            <AttachButton draft={draft} />
            <button
              type="button"
              class="button primary"
              disabled={draft.uploads.length > 0}
              aria-busy={busy.value}
              onClick={start}
            >
              {alone.verb}
            </button>
          </div>
        </div>
      </div>
    </>
  );
}
