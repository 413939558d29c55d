// Everything about a session that is not its conversation.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { at, explain, write } from "../data/http";
import { may } from "../data/role";
import { forget } from "../data/saved";
import { control, isBusy, updateSession } from "../data/store";
import type { Session, SessionUpdate } from "../data/types";
import { go, link } from "../router";
import { can, GateNote } from "../ui/agent";
import { Action, Failure } from "../ui/bits";
import { Revealed } from "../ui/code";
import { cost, dots, titleOf, tokens } from "../ui/format";
import { isEnter } from "../ui/keys";
import { Sheet } from "../ui/sheet";
import { AgentSettings } from "./settings";

type Props = { session: Session; refusal?: string; onClose: () => void };

export function Menu({ session, refusal, onClose }: Props): JSX.Element {
  const title = useSignal(session.title);
  const error = useSignal("");

  const { id, usage, capabilities } = session;
  const failed = (why: string): void => {
    error.value = why;
  };
  const update = (change: SessionUpdate): void => {
    error.value = "";
    updateSession(id, change).catch((failure: unknown) => failed(explain(failure)));
  };
  const action = (label: string, run: () => Promise<unknown>, kind = ""): JSX.Element => (
    <Action class={kind} failed={failed} run={() => run().then(onClose)}>
      {label}
    </Action>
  );
  const remove = async (): Promise<void> => {
    if (!confirm(`Delete "${titleOf(session)}" and its whole log? This cannot be undone.`)) return;
    await write("DELETE", at("sessions", id));
    forget(`draft ${id}`);
    go("sessions");
  };

  return (
    <Sheet title="Session" onClose={onClose}>
      <input
        aria-label="Title"
        placeholder="Title"
        maxLength={200}
        readOnly={!may("operator")}
        value={title.value}
        onInput={(event) => (title.value = event.currentTarget.value)}
        onKeyDown={(event) => isEnter(event) && event.currentTarget.blur()}
        onBlur={() => title.value.trim() && title.value !== session.title && update({ title: title.value })}
      />
      {may("operator") && !session.terminal?.typed && (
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
      <GateNote agent={capabilities} />
      <Failure text={error.value || refusal} />
      {may("operator") && (
        <div class="buttons">
          {session.state === "ended"
            ? action(can(capabilities, "resume") ? "Resume" : "Start afresh", () => control(id, "resume"))
            : !capabilities?.unstoppable && action("Stop", () => control(id, "stop"))}
          {can(capabilities, "fork") && action("Fork", () => control(id, "fork").then((fork) => go("s", fork.id)))}
          {!isBusy(session) &&
            action(session.archived ? "Unarchive" : "Archive", () => updateSession(id, { archived: !session.archived }))}
          {!isBusy(session) && may("admin") && action("Delete", remove, "bad")}
        </div>
      )}
    </Sheet>
  );
}
