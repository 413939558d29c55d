// The first screen: what needs a person, then what is ready to land, what went wrong, what is finished, and what is under way.

import type { ComponentChildren, JSX } from "preact";
import { AskCards, useCards } from "../ask/list";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import { asks, hosts, isBusy, isReadyToLand, loaded, newestFirst, openAsks, sessions, time, updateSession } from "../data/store";
import type { Session } from "../data/types";
import { link } from "../router";
import { Action, Ago, Empty, Failure, Screen, Section } from "../ui/bits";
import { dots, failureOf, totalCost } from "../ui/format";
import { Unreached } from "../ui/unreached";
import { CutOff } from "./cutoff";
import { useQueue } from "./queue";
import { SessionRows } from "./sessions";

export function Inbox({ wanted }: { wanted?: string }): JSX.Element {
  const { cards, settled, clear } = useCards(undefined, wanted);
  // A link in a notification may lead to an ask that has been settled since.
  const linked = useLoaded(async () => {
    if (!wanted || !loaded.value || asks.get(wanted)) return;
    const ask = await asks.load(get("/asks/{id}", { path: { id: wanted } }));
    await sessions.load(get("/sessions/{id}", { path: { id: ask.session } }));
  }, [wanted, loaded.value]);

  const all = sessions.all().sort(newestFirst);
  const unread = all.filter((s) => s.unread && !isBusy(s)).sort((a, b) => time(b.updated_at) - time(a.updated_at));
  const failed = unread.filter(failureOf);
  const ready = unread.filter(isReadyToLand);
  const finished = unread.filter((s) => !failureOf(s) && !isReadyToLand(s));
  const working = all.filter((s) => isBusy(s) && s.open_asks === 0 && !s.waiting);
  const cutOff = all.filter((s) => s.cut_off);
  const queue = useQueue();
  const offline = hosts.all().filter((host) => !host.online && all.some((s) => s.host === host.id && s.state !== "ended"));
  const held = hosts.all().filter((host) => host.held);
  const waiting = openAsks.value.length;
  const summary = dots(
    waiting > 0 && `${waiting} ${waiting === 1 ? "needs" : "need"} you`,
    ready.length > 0 && `${ready.length} ready to land`,
    failed.length > 0 && `${failed.length} failed`,
    finished.length > 0 && `${finished.length} finished`,
    working.length > 0 && `${working.length} working`,
    queue.count && `${queue.count} queued`,
    totalCost(unread),
  );
  const tools = settled > 0 && (
    <button type="button" class="button small" onClick={clear}>
      Clear {settled} settled
    </button>
  );

  if (!loaded.value)
    return (
      <Screen title="Inbox">
        <Unreached />
      </Screen>
    );
  return (
    <Screen title="Inbox" tools={tools}>
      <p class="summary">{summary || "\u00a0"}</p>
      <Failure text={linked.error} />
      <AskCards cards={cards} wanted={wanted} />
      {!summary && cards.length + cutOff.length + offline.length + held.length === 0 && (
        <Empty icon="check" title="Nothing needs you">
          Approvals, questions and results land here.
          {may("operator") && (
            <a class="button primary" href={link("new")}>
              Start a session
            </a>
          )}
        </Empty>
      )}
      <CutOff sessions={cutOff} />
      <Group title="Ready to land" sessions={ready} dismiss />
      <Group title="Trouble" sessions={failed} dismiss>
        {[...held, ...offline].map((host) => (
          <li key={host.id} class="row">
            <span class="dot failed" />
            <span class="title">
              <bdi>{host.name}</bdi> is {host.held ? "held off" : "offline"}
            </span>
            {host.last_seen && <Ago at={host.last_seen} />}
            <span class="line">
              {host.held ? (
                <>
                  After a restore, an admin lets it in under{" "}
                  <a href={link("hosts")}>
                    <u>Hosts</u>
                  </a>
                  .
                </>
              ) : (
                "Its agents wait at their next tool call."
              )}
            </span>
          </li>
        ))}
      </Group>
      <Group title="Finished" sessions={finished} dismiss />
      <Group title="Working" sessions={working} />
      {queue.draw}
    </Screen>
  );
}

type GroupProps = { title: string; sessions: Session[]; dismiss?: boolean; children?: ComponentChildren[] };

function Group({ title, sessions: rows, dismiss, children = [] }: GroupProps): JSX.Element | null {
  if (rows.length + children.length === 0) return null;
  const tools = dismiss && may("operator") && rows.length > 0 && (
    <Action
      class="small bare"
      does="Mark sessions as read"
      run={() => Promise.all(rows.map((s) => updateSession(s.id, { unread: false })))}
    >
      Mark read
    </Action>
  );
  return (
    <Section title={title} tools={tools}>
      <SessionRows sessions={rows}>{children}</SessionRows>
    </Section>
  );
}
