// Allowing a call and those like it, once the person has seen exactly what that covers.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { may } from "../data/role";
import { isConnection } from "../data/sandbox";
import { sessions } from "../data/store";
import type { Answer, Ask, Offer } from "../data/types";
import { Covers } from "../gate/bits";
import { Choice } from "../ui/bits";
import { Revealed } from "../ui/code";
import { Sheet } from "../ui/sheet";
import { useArmed } from "./armed";

type Scope = NonNullable<Answer["similar"]>;

const scopes: [Scope, string][] = [
  ["session", "This session"],
  ["repo", "This repository"],
  ["today", "Today"],
];

type Props = { ask: Ask; offer: Offer; answer: (body: Answer) => void; onClose: () => void };

export function Similar({ ask, offer, answer, onClose }: Props): JSX.Element {
  const scope = useSignal<Scope>("session");
  const armed = useArmed();
  const host = sessions.get(ask.session)?.host_name ?? "this machine";
  const worktrees = offer.workspace ? " It covers the same files in the repository's other worktrees." : "";
  const reach: Record<Scope, string> = {
    session: "In this session, until you remove it.",
    repo: `In every session in ${offer.repo} on ${host}, until you remove it.${worktrees}`,
    today: `In every session on ${host}, until midnight at the hub.`,
  };
  return (
    <Sheet title="Allow similar" onClose={onClose}>
      <div class="panel">
        <small>These will {isConnection(ask) ? "be reached" : "run"} without asking. A * stands for anything.</small>
        <Covers covers={offer.covers} />
      </div>
      <Choice
        legend="For"
        value={scope.value}
        onChange={(chosen) => (scope.value = chosen as Scope)}
        options={scopes.filter(([kind]) => kind === "session" || may("admin"))}
      >
        <small class="reach">
          <Revealed text={reach[scope.value]} />
        </small>
      </Choice>
      <div class="buttons">
        <button
          type="button"
          class="button primary"
          aria-disabled={!armed.value}
          onClick={() => armed.value && answer({ decision: "allow", similar: scope.value })}
        >
          Allow and save
        </button>
      </div>
    </Sheet>
  );
}
