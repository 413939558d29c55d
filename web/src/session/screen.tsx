// One session: its transcript, its open asks and the composer.

import { useComputed, useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import { AskCards, useCards } from "../ask/list";
import { discard } from "../data/deeds";
import { Log } from "../data/log";
import { outbox } from "../data/outbox";
import { may } from "../data/role";
import { whyClosed } from "../data/sandbox";
import { control, hosts, isBusy, isInTurn, live, loaded, openAsks, sessions, updateSession } from "../data/store";
import type { Session } from "../data/types";
import { link, replace } from "../router";
import { can, GateNote } from "../ui/agent";
import { Action, Ago, StatusDot } from "../ui/bits";
import { activityOf, cost, dots, failureOf, modes, named, statusOf, tokens, undoneOf } from "../ui/format";
import { Freshness, OfflineBanner } from "../ui/freshness";
import { Icon } from "../ui/icons";
import { visible, wide } from "../ui/page";
import { Background } from "./background";
import { Composer } from "./composer";
import { restoreDraft } from "./draft";
import { Finding, Heading } from "./frame";
import { fold, isQueued } from "./items";
import { Menu } from "./menu";
import { usePromptRecords } from "./prompts";
import { Bubble, Rows, Writing } from "./rows";
import { useScroll } from "./scroll";
import { Unfinished } from "./unfinished";

export function SessionScreen({ id, around }: { id: string; around?: number }): JSX.Element {
  const log = useMemo(() => new Log(id, around), []);
  useEffect(() => () => log.close(), []);
  const session = sessions.get(id);
  if (session) return <Conversation session={session} log={log} around={around} />;
  return <Finding id={id} route="s" title="Session" />;
}

function Conversation({ session, log, around }: { session: Session; log: Log; around?: number }): JSX.Element {
  const scroll = useScroll(!around, log.following);
  const { cards } = useCards(session.id);
  const events = log.events.value;
  log.mayTrim = scroll.stuck.value && log.following.value;
  const toLatest = (): void => {
    if (around && !log.following.value) replace("s", session.id);
    else if (!log.following.value) log.toEnd();
    scroll.toEnd();
  };

  useEffect(() => {
    if (session.unread && visible.value && live.value && may("operator"))
      updateSession(session.id, { unread: false }).catch(() => {});
  }, [session.unread, visible.value, live.value]);
  useLayoutEffect(() => {
    if (around) [...(scroll.box.current?.querySelectorAll(".found") ?? [])].at(-1)?.scrollIntoView({ block: "center" });
  }, [events === undefined, (events?.at(-1)?.seq ?? 0) > (around ?? 0)]);

  const running = isBusy(session);
  const records = usePromptRecords(session, events ?? [], log.following.value);
  const [rows, queued] = useMemo(() => {
    const items = fold(events ?? [], records);
    const view = { found: around, running, behind: !log.following.value, cwd: session.cwd };
    const waits = log.following.value ? isQueued : () => false;
    return [<Rows items={items.filter((item) => !waits(item))} view={view} />, <Rows items={items.filter(waits)} view={view} />];
  }, [events, records, running, log.following.value]);
  return (
    <>
      <Header session={session} log={log} />
      <div class="scroll" ref={scroll.box}>
        <section class="column transcript" aria-label="Transcript" aria-busy={!events}>
          {(events?.[0]?.seq ?? 1) > 1 && (
            <Action class="wide" run={() => scroll.keepPlace(() => log.earlier())}>
              Show earlier
            </Action>
          )}
          {events && (events[0]?.seq ?? 1) === 1 && <GateNote agent={session.capabilities} sandboxed={session.sandboxed} />}
          {rows}
          <Live log={log} />
          {queued}
          {events && !log.following.value && (
            <Action class="wide" run={() => log.later()}>
              Show later
            </Action>
          )}
          <Unsent session={session} log={log} />
          {events && <AskCards cards={cards} inSession />}
        </section>
      </div>
      <footer class="column dock">
        {events && !(scroll.stuck.value && log.following.value) && (
          <button type="button" class="button jump" onClick={toLatest}>
            <Icon name="down" />
            {session.open_asks > 0 ? "Needs you" : "Latest"}
          </button>
        )}
        <Background session={session} />
        <Status session={session} />
        {loaded.value && !hosts.get(session.host) ? (
          <p class="watching">Its machine was revoked, so this session can only be read.</p>
        ) : may("operator") && whyClosed(session) ? (
          <Closed session={session} />
        ) : may("operator") ? (
          <>
            <Unfinished session={session} />
            <Composer session={session} onSend={toLatest} />
          </>
        ) : (
          <p class="watching">You are watching, as a viewer.</p>
        )}
      </footer>
    </>
  );
}

/** In place of the composer, for a person who may only hold the agent back. */
function Closed({ session }: { session: Session }): JSX.Element {
  const forks = can(session.capabilities, "fork") && hosts.get(session.host)?.sandbox?.available;
  return (
    <div class="unfinished">
      <small>
        {whyClosed(session)} {forks && "A fork of it, from its menu, runs in a sandbox."}
      </small>
      {isInTurn(session) && (
        <Action class="small" does={`Cancel the turn of ${named(session)}`} run={() => control(session.id, "cancel")}>
          Cancel the turn
        </Action>
      )}
    </div>
  );
}

/** Apart, so that a piece of text redraws only itself. */
function Live({ log }: { log: Log }): JSX.Element {
  return <>{log.drafts.value.map((draft) => !draft.parent && <Writing key={draft.block} draft={draft} />)}</>;
}

function Header({ session, log }: { session: Session; log: Log }): JSX.Element {
  const menuSince = useSignal<number | undefined>(undefined);
  const refusal = useComputed(() => {
    const change = log.events.value?.findLast((event) => event.notice?.code.startsWith("settings_"));
    return change?.notice?.level === "error" && change.seq > (menuSince.value ?? 0) ? change.text : undefined;
  });
  const elsewhere = openAsks.value.filter((ask) => ask.session !== session.id).length;
  return (
    <header class="bar session-bar">
      <div class="column">
        {!wide.value && (
          <a class="button bare square" href={link("")} aria-label={elsewhere ? `Inbox, ${elsewhere} waiting` : "Inbox"}>
            <Icon name="back" />
            {elsewhere > 0 && <b class="count">{elsewhere}</b>}
          </a>
        )}
        <Heading session={session} />
        {!wide.value && <Freshness />}
        {isBusy(session) && may("operator") && !session.capabilities?.unstoppable && (
          <Action class="small" does={`Stop ${named(session)}`} run={() => control(session.id, "stop")}>
            Stop
          </Action>
        )}
        {may("operator") && (
          <a
            class="button bare square to-review"
            href={link("review", session.id)}
            aria-label="Review changes"
            title="Review changes"
          >
            <Icon name="diff" />
          </a>
        )}
        {session.terminal?.pane && (
          <a
            class="button bare square to-review"
            href={link("terminal", session.id)}
            aria-label="Live terminal"
            title="Live terminal"
          >
            <Icon name="terminal" />
          </a>
        )}
        <button
          type="button"
          class="button bare square"
          aria-label="Session menu"
          onClick={() => (menuSince.value = session.last_seq)}
        >
          <Icon name="more" />
        </button>
      </div>
      {session.race && (
        <a class="to-race" href={link("race", session.id)}>
          One of {session.race.sessions.length} attempts · <u>Compare</u>
        </a>
      )}
      <OfflineBanner />
      {menuSince.value !== undefined && (
        <Menu session={session} refusal={refusal.value} onClose={() => (menuSince.value = undefined)} />
      )}
    </header>
  );
}

function Status({ session }: { session: Session }): JSX.Element {
  const waits = isBusy(session) && hosts.get(session.host)?.online === false;
  return (
    <p class="status">
      <StatusDot session={session} />
      <span role="status" class={waits ? "bad" : undefined}>
        {waits
          ? "Waiting for the host"
          : dots(
              isBusy(session) ? activityOf(session) : session.failure?.resets_at ? failureOf(session) : statusOf(session),
              !isBusy(session) && undoneOf(session),
              session.archived && "archived",
            )}
      </span>
      {session.status === "working" && <Ago at={session.updated_at} />}
      <span class="totals">
        {dots(
          modes[session.mode ?? ""] ?? session.mode,
          session.capabilities?.gate === "partial" && "partial gate",
          session.usage.output_tokens > 0 && tokens(session.usage),
          cost(session.usage),
        )}
      </span>
    </p>
  );
}

/** Messages that the hub does not have yet. */
function Unsent({ session, log }: { session: Session; log: Log }): JSX.Element {
  const sending = outbox.value.find((item) => !item.refused);
  // Its event can arrive before the reply does.
  const logged = (text: string | undefined, after: number): boolean =>
    log.events.value?.some((event) => event.kind === "prompt" && event.seq > after && (event.text ?? "") === text) ?? false;
  return (
    <>
      {outbox.value.map((item) => {
        if (item.kind !== "prompt" || item.target !== session.id) return null;
        if (item === sending && logged(item.body.text, item.after)) return null;
        const edit = (): void => {
          restoreDraft(session.id, item.body);
          discard(item);
        };
        return (
          <div key={item.key} class="item item-prompt">
            <Bubble text={item.body.text} files={item.body.attachments} state={item.refused ? "failed" : "unsent"}>
              {item.refused
                ? `failed · ${item.refused} `
                : item.stuck
                  ? "not sent yet · it goes once the hub is back"
                  : "sending"}
              {item.refused && (
                <button type="button" class="button small" onClick={edit}>
                  Edit
                </button>
              )}
            </Bubble>
          </div>
        );
      })}
    </>
  );
}
