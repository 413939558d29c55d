// One ask, drawn from the ask alone.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { discard } from "../data/deeds";
import { beaten, outbox, post, tooLate, type Unsent } from "../data/outbox";
import { may } from "../data/role";
import { isConnection, runsOutside, whyClosed, whyOnlyDeny } from "../data/sandbox";
import { forget, saved } from "../data/saved";
import { hosts, sessions, time } from "../data/store";
import type { Answer, Ask } from "../data/types";
import { link } from "../router";
import { Ago, Failure, Place } from "../ui/bits";
import { Revealed, Scroller } from "../ui/code";
import { TextBox } from "../ui/field";
import { duration, titleOf } from "../ui/format";
import { Icon, iconFor } from "../ui/icons";
import { Markdown } from "../ui/markdown";
import { now } from "../ui/page";
import { useArmed } from "./armed";
import { AtTheTerminal, Unread, unread } from "./manual";
import { answerName, headline, outcomeOf, verbsOf } from "./outcome";
import { answersOf, deliveryOf, Questions } from "./questions";
import { Similar } from "./similar";
import { ToolInput } from "./tool";

type Props = { ask: Ask; place: number; wanted?: boolean; inSession?: boolean };

export function AskCard({ ask, place, wanted, inSession }: Props): JSX.Element {
  const card = useRef<HTMLElement>(null);
  const session = sessions.get(ask.session);
  const mine = outbox.value.filter((item) => item.kind === "answer" && item.target === ask.id);
  const sending = mine.find((item) => !item.refused);
  const refused = mine.find((item) => item.refused);
  const open = ask.state === "open" && !sending;

  const armed = useArmed(place);

  // Once answered the card keeps its height, so that those below stay where they are.
  const height = useRef<number | undefined>(undefined);
  if (open) height.current = undefined;
  else height.current ??= card.current?.getBoundingClientRect().height;

  useEffect(() => {
    if (wanted) card.current?.focus();
  }, [wanted]);
  useEffect(() => {
    if (ask.state !== "open") forget(`ask ${ask.id}`);
  }, [ask.state]);

  const answer = (body: Answer): void => {
    if (!armed.value) return;
    if (refused) discard(refused);
    post(answerName(ask, body, session), { kind: "answer", target: ask.id, body });
    if (card.current?.contains(document.activeElement)) card.current.focus({ preventScroll: true });
  };
  const seenWhole = useSignal(!ask.tool?.input_blob);

  return (
    <article
      ref={card}
      class={`card ${open ? "open" : "closed"}`}
      style={{ height: height.current && `${height.current}px` }}
      aria-label={`${headline(ask)}, ${titleOf(session)}`}
      tabIndex={-1}
      data-stop
    >
      {!inSession && (
        <a class="card-head" href={link("s", ask.session)} data-key="o">
          <bdi class="title">{titleOf(session)}</bdi>
          <Ago at={ask.created_at} />
          {session ? <Place session={session} /> : <span class="place">&nbsp;</span>}
        </a>
      )}
      <div class="card-body">
        <p class="headline">
          <Icon name={ask.kind === "permission" ? iconFor(ask.tool?.kind) : ask.kind === "plan" ? "list" : "question"} />
          <bdi>
            <Revealed text={headline(ask)} />
          </bdi>
          {ask.subagent && <span class="tag">subagent</span>}
          {(ask.dialog?.steps ?? 0) > 1 && (
            <span class="tag">
              step {ask.dialog?.step} of {ask.dialog?.steps}
            </span>
          )}
          {ask.async && <span class="tag">not blocking</span>}
          {ask.expires_at && open && <span class="tag">denied in {duration(time(ask.expires_at) - now.value)}</span>}
        </p>
        {unread(ask) ? (
          <Unread ask={ask} />
        ) : ask.kind === "question" ? (
          <Questions ask={ask} disabled={!open || !may("operator") || !!whyClosed(session) || !!ask.dialog?.manual} />
        ) : ask.kind === "plan" && !ask.tool?.input_blob ? (
          <div class="plan">
            <Scroller label="Plan">
              <Markdown text={ask.plan || "The agent wrote no plan file. Its messages say what it means to do."} />
            </Scroller>
          </div>
        ) : isConnection(ask) ? (
          <p class="target exact">
            <Revealed text={ask.tool?.summary ?? ""} />
          </p>
        ) : (
          ask.tool && <ToolInput tool={ask.tool} cwd={session?.cwd} onWhole={() => (seenWhole.value = true)} />
        )}
        {runsOutside(ask) && <p class="unconfined">It runs unconfined, as the machine's user.</p>}
        {ask.reason && (
          <p class="reason">
            {ask.rule && <bdi class="tag">{ask.rule}</bdi>} <Revealed text={ask.reason} />
          </p>
        )}
      </div>
      {open && ask.dialog?.manual ? (
        <AtTheTerminal why={ask.dialog.manual} session={session} />
      ) : open && !may("operator") ? (
        <p class="card-foot outcome wait">
          <Icon name="clock" />
          <span>Waiting for an operator.</span>
        </p>
      ) : open ? (
        <Buttons ask={ask} armed={armed.value} mayAllow={seenWhole.value} refused={refused} answer={answer} />
      ) : (
        <Progress ask={ask} sending={sending} offline={hosts.get(session?.host ?? "")?.online === false} />
      )}
    </article>
  );
}

type ButtonsProps = { ask: Ask; armed: boolean; mayAllow: boolean; refused?: Unsent; answer: (body: Answer) => void };

function Buttons({ ask, armed, mayAllow, refused, answer }: ButtonsProps): JSX.Element {
  const note = saved(`ask ${ask.id} note`, "");
  const denying = useSignal(note.peek() !== "");
  const widening = useSignal(false);
  const deny = (): void => answer({ decision: "deny", message: note.value.trim() || undefined });
  const answers = ask.kind === "question" ? answersOf(ask) : undefined;
  const ready = ask.kind === "question" ? answers !== undefined : mayAllow;
  const [no, yes] = verbsOf(ask);
  const onlyDeny = whyOnlyDeny(ask, sessions.get(ask.session));
  const allow = (label: string, kind: string, mode?: string): JSX.Element => (
    <button
      type="button"
      class={`button ${kind}`}
      disabled={!ready}
      aria-disabled={!armed}
      data-key={mode ? undefined : "a"}
      onClick={() => answer({ decision: "allow", answers, mode, delivery: ask.async ? deliveryOf(ask).value : undefined })}
    >
      {label}
    </button>
  );

  if (onlyDeny) {
    return (
      <div class="card-foot">
        <Failure text={refused?.refused} />
        <p class="note">{onlyDeny}</p>
        <div class="buttons">
          <button type="button" class="button" aria-disabled={!armed} onClick={() => answer({ decision: "deny" })}>
            {no}
          </button>
          <button type="button" class="button primary" disabled>
            {yes}
          </button>
        </div>
      </div>
    );
  }
  return (
    <div class="card-foot">
      <Failure text={refused?.refused} />
      {widening.value && ask.similar && (
        <Similar ask={ask} offer={ask.similar} answer={answer} onClose={() => (widening.value = false)} />
      )}
      {denying.value ? (
        <>
          <TextBox
            label="A note for the agent (optional)"
            value={note.value}
            onInput={(text) => (note.value = text)}
            onEnter={deny}
            focus={note.peek() === ""}
          />
          {/* Deny stays on its side, so that a double tap can never allow. */}
          <div class="buttons">
            <button type="button" class="button danger" aria-disabled={!armed} onClick={deny}>
              {no}
            </button>
            <button type="button" class="button" onClick={() => (denying.value = false)}>
              Back
            </button>
          </div>
        </>
      ) : (
        <div class="buttons">
          <button type="button" class="button" data-key="d" onClick={() => (denying.value = true)}>
            {no}…
          </button>
          {ask.kind === "plan" && allow("Auto-edit", "", "acceptEdits")}
          {ask.similar && ready && (
            <button type="button" class="button similar" onClick={() => (widening.value = true)}>
              Allow similar
            </button>
          )}
          {allow(yes, "primary")}
        </div>
      )}
    </div>
  );
}

function Progress({ ask, sending, offline }: { ask: Ask; sending?: Unsent; offline: boolean }): JSX.Element {
  const outcome = outcomeOf(ask, offline);
  const { tone, text } =
    ask.state === "open"
      ? { tone: "wait", text: sending?.stuck ? "Not sent yet. It is kept here, and goes once the hub is back." : "Sending…" }
      : beaten.value.includes(ask.id)
        ? { tone: "warn", text: tooLate(ask) }
        : outcome;
  return (
    <p class={`card-foot outcome ${tone}`} role="status">
      <Icon name={tone === "wait" ? "clock" : tone === "good" ? "check" : tone === "warn" ? "alert" : "close"} />
      <span>{text}</span>
    </p>
  );
}
