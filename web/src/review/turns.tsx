// A session's turns, and what each has changed.
import type { JSX } from "preact";
import { get } from "../data/http";
import { type Loaded, useLoaded } from "../data/loader";
import type { Turn, Turns } from "../data/types";
import { link } from "../router";
import { Ago, Empty } from "../ui/bits";
import { plural } from "../ui/format";
import { Icon } from "../ui/icons";
import { Shown } from "../ui/loaded";
import { ChangedFiles } from "./changes";

type Props = { session: string; reasons: unknown[] };

export const useTurns = ({ session, reasons }: Props): Loaded<Turns> =>
  useLoaded(() => get("/sessions/{id}/turns", { path: { id: session } }), [session], { reasons });

export function TurnSummary({ turn }: { turn: Turn }): JSX.Element {
  return (
    <span class={turn.undone ? "turn undone" : "turn"}>
      <b>Turn {turn.number}</b>
      <bdi>{turn.prompt || "Begun by the agent"}</bdi>
      <small>
        {turn.no_undo ? "No snapshot" : turn.ended_at ? plural(turn.files, "file") : "At work"}
        {turn.committed && " · committed"} · <Ago at={turn.started_at} /> {turn.undone && <span class="tag">undone</span>}
      </small>
    </span>
  );
}

export function TurnList(props: Props): JSX.Element {
  const draw = ({ turns, no_undo }: Turns): JSX.Element =>
    turns.length === 0 ? (
      <Empty icon="undo" title={no_undo ? "No undo here" : "No turns yet"}>
        {no_undo ?? "Each prompt begins one."}
      </Empty>
    ) : (
      <ul class="rows turns">
        {turns.toReversed().map((turn) => (
          <li key={turn.number}>
            <a href={link("review", props.session, "turn", turn.number)} data-stop>
              <TurnSummary turn={turn} />
              <Icon name="chevron" />
            </a>
          </li>
        ))}
      </ul>
    );
  return <Shown loaded={useTurns(props)} draw={draw} waiting="Asking the machine…" />;
}

export function TurnView({ number, ...props }: Props & { number: number }): JSX.Element {
  const draw = ({ turns }: Turns): JSX.Element => {
    const turn = turns.find((one) => one.number === number);
    return (
      <>
        <p class="turn-head">
          <a class="button bare square" href={link("review", props.session, "turns")} aria-label="All turns">
            <Icon name="back" />
          </a>
          {turn && <TurnSummary turn={turn} />}
        </p>
        <ChangedFiles session={props.session} turn={number} reasons={[turn?.ended_at]} />
      </>
    );
  };
  return <Shown loaded={useTurns(props)} draw={draw} waiting="Asking the machine…" />;
}
