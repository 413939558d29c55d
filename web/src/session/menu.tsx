// Everything about a session that is not its conversation.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { attempt } from "../data/deeds";
import { write } from "../data/http";
import { outbox, post } from "../data/outbox";
import { may } from "../data/role";
import { isGuestOn, whyClosed } from "../data/sandbox";
import { forget } from "../data/saved";
import { control, hosts, isInTurn, updateSession } from "../data/store";
import type { Session, SessionUpdate } from "../data/types";
import { go, link } from "../router";
import { can, GateNote } from "../ui/agent";
import { Action, Failure, useFailure } from "../ui/bits";
import { Revealed } from "../ui/code";
import { cost, dots, modes, named, titleOf, tokens } from "../ui/format";
import { isEnter } from "../ui/keys";
import { Sheet } from "../ui/sheet";
import { AgentSettings } from "./settings";

type Props = { session: Session; refusal?: string; onClose: () => void };

export function Menu({ session, refusal, onClose }: Props): JSX.Element {
  const failure = useFailure();
  const { id, usage, capabilities } = session;
  const host = hosts.get(session.host);
  const closed = may("operator") && whyClosed(session);
  const forks = can(capabilities, "fork") && (!isGuestOn(host) || host?.sandbox?.available);
  const update = (change: SessionUpdate): void => {
    failure.clear();
    const choice = dots(change.model, change.effort, modes[change.mode ?? ""] ?? change.mode);
    void attempt(`Set ${named(session)} to ${choice}`, () => updateSession(id, change), failure.report);
  };
  const action = (label: string, run: () => Promise<unknown>, kind = ""): JSX.Element => (
    <Action class={kind} does={`${label} ${named(session)}`} failed={failure.report} run={() => run().then(onClose)}>
      {label}
    </Action>
  );
  const remove = async (): Promise<void> => {
    if (!confirm(`Delete "${titleOf(session)}" and its whole log? This cannot be undone.`)) return;
    await write("delete", "/sessions/{id}", { path: { id } });
    forget(`draft ${id}`);
    go("sessions");
  };

  return (
    <Sheet title="Session" onClose={onClose}>
      <Title session={session} />
      {closed && <p class="note">{closed}</p>}
      {may("operator") && !closed && !session.terminal?.typed && (
        <AgentSettings
          host={session.host}
          agent={session.agent}
          able={capabilities}
          settings={{ ...session, ...session.pending }}
          onChange={update}
        />
      )}
      <dl class="members">
        <div>
          <dt>Folder</dt>
          <dd>
            <Revealed text={session.cwd} />
          </dd>
        </div>
        {session.add_dirs?.map((path) => (
          <div key={path}>
            <dt>Added</dt>
            <dd>
              <Revealed text={path} />
            </dd>
          </div>
        ))}
        <div>
          <dt>Sandbox</dt>
          <dd>{session.sandboxed ? "yes" : "none"}</dd>
        </div>
        <div>
          <dt>Agent</dt>
          <dd>{dots(capabilities?.title ?? session.agent, session.active_model, session.pending && "a change waits for it")}</dd>
        </div>
        <div>
          <dt>Used</dt>
          <dd>
            {dots(
              can(capabilities, "tokens") || usage.output_tokens > 0
                ? `${tokens(usage)} (${usage.output_tokens.toLocaleString()} out)`
                : "tokens unknown",
              cost(usage) || "cost unknown",
            )}
          </dd>
        </div>
        <div>
          <dt>Id</dt>
          <dd>
            {id}
            {may("admin") && (
              <>
                {" · "}
                <a href={link("gate", "audit", id)}>audit</a>
              </>
            )}
          </dd>
        </div>
      </dl>
      <GateNote agent={capabilities} sandboxed={session.sandboxed} />
      <Failure text={failure.text || refusal} />
      {may("operator") && (
        <div class="buttons">
          {session.state === "ended"
            ? !closed && action(can(capabilities, "resume") ? "Resume" : "Start afresh", () => control(id, "resume"))
            : !capabilities?.unstoppable && action("Stop", () => control(id, "stop"))}
          {forks && action("Fork", () => control(id, "fork").then((fork) => go("s", fork.id)))}
          {!isInTurn(session) &&
            action(session.archived ? "Unarchive" : "Archive", () => updateSession(id, { archived: !session.archived }))}
          {!isInTurn(session) && may("admin") && action("Delete", remove, "bad")}
        </div>
      )}
    </Sheet>
  );
}

/** It follows the session until the person types in it, and only what they have changed is written. */
function Title({ session }: { session: Session }): JSX.Element {
  const edit = useSignal<{ from: string; to: string } | undefined>(undefined);
  const unsent = outbox.value.findLast((item) => item.kind === "rename" && item.target === session.id && !item.refused);
  const title = edit.value?.to ?? (unsent?.kind === "rename" ? unsent.body.title : session.title);
  const commit = (): void => {
    const { from, to = "" } = edit.peek() ?? {};
    edit.value = undefined;
    if (to.trim() && to !== from) post(`Rename “${from}”`, { kind: "rename", target: session.id, body: { title: to } });
  };
  useLayoutEffect(() => commit, []); // going back takes the field away with no blur
  return (
    <input
      aria-label="Title"
      placeholder="Title"
      maxLength={200}
      readOnly={!may("operator")}
      value={title}
      onInput={(event) => (edit.value = { from: edit.value?.from ?? title, to: event.currentTarget.value })}
      onKeyDown={(event) => isEnter(event) && event.currentTarget.blur()}
      onBlur={commit}
    />
  );
}
