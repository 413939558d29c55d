// The hub's policy: editing it, trying it on one call or on past ones, and what else is in force.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { explain, get, getAll, Refusal, write } from "../data/http";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import { saved } from "../data/saved";
import { hosts, sessions } from "../data/store";
import { pause } from "../data/stream";
import type { Grant, Policy, Replay, Verdict } from "../data/types";
import { Action, Ago, Choice, Failure, Section, say, useFailure } from "../ui/bits";
import { Code, Revealed } from "../ui/code";
import { baseName, dots, moment, titleOf } from "../ui/format";
import { Missing, Shown } from "../ui/loaded";
import { Covers, VerdictTag } from "./bits";

const typingPause = 200;

const example = `[[rule]]
name = "tests"
action = "allow"   # allow, ask or deny
tool = "shell"     # read, edit, fetch, mcp
command = "go test *"

[budget]
session_usd = 5`;

export function PolicyView(): JSX.Element {
  // A host reports each new revision, whoever made it.
  const revision = Math.max(0, ...hosts.all().map((host) => host.policy.revision));
  const policy = useLoaded(() => get("/policy"), [], { reasons: [revision] });
  const grants = useLoaded(() => getAll("/grants"), [], { reasons: [revision] });

  if (!policy.value) return <Missing loaded={policy} />;
  return (
    <>
      <Editor policy={policy.value} onSet={policy.set} />
      {may("operator") && <Checker />}
      <Shown loaded={grants} draw={(all) => <Grants grants={all} reload={grants.again} />} />
      <Machines revision={policy.value.revision} />
    </>
  );
}

function Editor({ policy, onSet }: { policy: Policy; onSet: (policy: Policy) => void }): JSX.Element {
  const draft = saved<{ text?: string; from?: string }>("policy draft", {});
  const problem = useFailure();
  const replay = useSignal<{ of: string; result: Replay | string } | undefined>(undefined);
  const text = may("admin") ? (draft.value.text ?? policy.text) : policy.text;
  const edited = text !== policy.text;
  const edit = (next?: string): void => {
    draft.value = next === undefined || next === policy.text ? {} : { text: next, from: draft.value.from ?? policy.text };
    problem.clear();
  };
  const overtaken = edited && draft.value.from !== policy.text;
  const save = async (): Promise<void> => {
    try {
      onSet(await write("put", "/policy", { body: { text, revision: policy.revision } }));
    } catch (error) {
      if (error instanceof Refusal && error.problem.code === "policy_changed") onSet(await get("/policy"));
      throw error;
    }
    // More may have been typed meanwhile.
    const typed = draft.peek().text ?? policy.text;
    draft.value = typed === text ? {} : { text: typed, from: text };
    problem.clear();
    replay.value = undefined;
    say("The policy is in force.");
  };
  const acknowledge = (): void => {
    draft.value = { text, from: policy.text };
    problem.clear();
  };
  const tryOut = async (): Promise<void> => {
    const result = await write("post", "/policy/replay", { body: { text }, timeout: 120_000 }).catch(explain);
    replay.value = { of: text, result };
  };
  const replayed = replay.value?.of === text ? replay.value.result : undefined;

  return (
    <Section title="Rules">
      <div class="panel">
        <textarea
          class="mono source"
          aria-label="The policy, in TOML"
          placeholder={may("admin") ? example : "No rules. An admin sets them."}
          readOnly={!may("admin")}
          rows={Math.min(22, Math.max(9, text.split("\n").length + 1))}
          wrap="off"
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
        />
        <Failure text={problem.text || (typeof replayed === "string" ? replayed : "")} />
        {overtaken && (
          <>
            <p class="note">
              <bdi>{policy.set_by}</bdi> has set this policy since you began. Bring what you want to keep of it into yours.
            </p>
            <Code code={policy.text} />
            <button type="button" class="button" onClick={acknowledge}>
              I have read it
            </button>
          </>
        )}
        {edited ? (
          <div class="buttons">
            <button type="button" class="button" onClick={() => edit()}>
              Discard
            </button>
            <Action run={tryOut}>Replay</Action>
            {!overtaken && (
              <Action class="primary" does="Save the policy, whose draft is kept under Gate" run={save} failed={problem.report}>
                Save
              </Action>
            )}
          </div>
        ) : (
          <small>
            {policy.rules.length} in force. Deny beats ask, which beats allow.{" "}
            {policy.set_at && (
              <>
                Set by {policy.set_by} <Ago at={policy.set_at} /> ago.
              </>
            )}
          </small>
        )}
        <Warnings rules={policy.rules} />
        {typeof replayed === "object" && <Changes replay={replayed} />}
      </div>
    </Section>
  );
}

function Changes({ replay }: { replay: Replay }): JSX.Element {
  return (
    <div role="status" class="replay">
      <p>
        {replay.changed} of {replay.calls} past calls would change.
        {replay.skipped > 0 && ` ${replay.skipped} could not be judged.`}
      </p>
      {replay.changes.map((change) => (
        <div>
          <VerdictTag action={change.from.verdict} /> → <VerdictTag action={change.to.verdict} />{" "}
          <small>{dots(change.to.rule, change.count > 1 && `${change.count} times`)}</small>
          <p class="path exact">
            <Revealed text={change.summary || change.tool} />
          </p>
        </div>
      ))}
    </div>
  );
}

/** What the checker takes for a tool, and an example of that. */
function inputOf(tool: string): [label: string, example: string] {
  if (tool === "shell") return ["A command line", "git push origin main"];
  return tool === "network" ? ["A name or an address", "registry.npmjs.org"] : ["A path", "~/.ssh/config"];
}

function Checker(): JSX.Element {
  const tool = useSignal("shell");
  const [label, example] = inputOf(tool.value);
  const input = useSignal("");
  const online = hosts.all().filter((host) => host.online);
  const chosen = useSignal("");
  const host = chosen.value || online[0]?.id;
  const call = { tool: tool.value, input: input.value, host };
  const check = async (over: AbortSignal): Promise<Verdict | undefined> => {
    await pause(typingPause);
    return over.aborted || !call.input.trim() ? undefined : write("post", "/policy/check", { body: call });
  };
  const { value: verdict, error } = useLoaded(check, [call, hosts.get(host ?? "")?.policy.revision]);

  return (
    <Section title="Try a call">
      <div class="panel">
        <Choice
          legend="Tool"
          compact
          value={tool.value}
          onChange={(name) => (tool.value = name)}
          options={[
            ["shell", "Shell"],
            ["read", "Read"],
            ["edit", "Edit"],
            ["network", "Network"],
          ]}
        />
        {online.length > 1 && (
          <Choice
            legend="Machine"
            compact
            value={host ?? ""}
            onChange={(id) => (chosen.value = id)}
            options={online.map((h) => [h.id, h.name])}
          />
        )}
        <input
          class="mono"
          aria-label={label}
          placeholder={example}
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
          value={input.value}
          onInput={(event) => (input.value = event.currentTarget.value)}
        />
        <p class="note" role="status">
          {verdict ? (
            <>
              <VerdictTag action={verdict.verdict} /> {dots(verdict.rule, verdict.reason)}
            </>
          ) : (
            (error ?? "Nothing runs. It is judged by the policy in force, in the machine's first root.")
          )}
        </p>
      </div>
    </Section>
  );
}

function reach(grant: Grant): string {
  if (grant.session) return `In the session “${titleOf(sessions.get(grant.session))}”`;
  if (grant.repo) return `In ${baseName(grant.repo)}`;
  return `Until ${moment(grant.until ?? "")}`;
}

function Grants({ grants, reload }: { grants: Grant[]; reload: () => Promise<void> }): JSX.Element {
  return (
    <Section title="Grants">
      {grants.length === 0 && <p class="panel note">“Allow similar” on a card makes one.</p>}
      {grants.length > 0 && (
        <ul class="rows">
          {grants.map((grant) => (
            <li key={grant.id} class="device">
              <div>
                <Covers covers={grant.covers} />
                <small>{dots(reach(grant), hosts.get(grant.host)?.name, grant.by)}</small>
              </div>
              {may("operator") && (
                <Action
                  class="small"
                  does={`Remove a grant: ${reach(grant)}`}
                  run={() => write("delete", "/grants/{id}", { path: { id: grant.id } }).then(reload)}
                >
                  Remove
                </Action>
              )}
            </li>
          ))}
        </ul>
      )}
    </Section>
  );
}

function Machines({ revision }: { revision: number }): JSX.Element {
  return (
    <Section title="On each machine">
      <ul class="rows">
        {hosts.all().map(({ id, name, online, policy }) => (
          <li key={id} class="row">
            <span class={policy.problem ? "dot failed" : policy.revision >= revision ? "dot done" : "dot needs_you"} />
            <bdi class="title">{name}</bdi>
            <span class="state">{policy.revision >= revision ? "up to date" : online ? "behind" : "behind, offline"}</span>
            <div class="own">
              {policy.problem && <p class="bad">{policy.problem}</p>}
              <small>
                {policy.rules?.length ? "Its own rules, which the hub cannot loosen:" : "It has no rules of its own."}
              </small>
              {policy.rules?.map((rule) => (
                <Covers covers={[rule]} action={rule.action} />
              ))}
              <Warnings rules={policy.rules ?? []} />
            </div>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Warnings({ rules }: { rules: Policy["rules"] }) {
  return (
    <>
      {rules
        .filter((rule) => rule.warning)
        .map((rule) => (
          <p key={rule.line} class="bad">
            Line {rule.line}: {rule.warning}
          </p>
        ))}
    </>
  );
}
