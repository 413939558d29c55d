// The places that alerts go to, each with how the last try went.
import type { JSX } from "preact";
import { getAll, write } from "../data/http";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import type { AlertTarget } from "../data/types";
import { Action, Ago, Failure, useFailure } from "../ui/bits";
import { moment } from "../ui/format";
import { Missing } from "../ui/loaded";

/** The hub waits 15 s for a target. */
export const testPatience = 30_000;

const states: Record<string, [tone: string, words: string]> = {
  untried: ["", "Nothing sent yet"],
  ok: ["verdict-allow", "Delivered"],
  failing: ["verdict-deny", "Failing"],
  waiting: ["verdict-ask", "Waiting"],
  gone: ["verdict-deny", "Gone"],
};

const nameOf = (t: AlertTarget): string =>
  t.kind === "push" ? `${t.user} (${t.device})` : t.kind === "ntfy" ? "ntfy" : "Webhook";

export function Targets(): JSX.Element | null {
  const targets = useLoaded(() => getAll("/alert-targets"), [], { every: 3000, reasons: [may("admin")] });
  if (!targets.value) return targets.refused ? <Missing loaded={targets} /> : null;
  if (targets.value.length === 0) return null;
  return (
    <ul class="rows" aria-label="Where alerts go">
      {targets.value.map((target) => (
        <Target key={target.id} target={target} reload={targets.again} />
      ))}
    </ul>
  );
}

function Target({ target, reload }: { target: AlertTarget; reload: () => Promise<void> }): JSX.Element {
  const failure = useFailure();
  const [tone, words] = states[target.state] ?? ["", target.state];
  const test = (): Promise<unknown> => {
    failure.clear();
    return write("post", "/alert-targets/{id}/test", { path: { id: target.id }, timeout: testPatience }).finally(reload);
  };
  const repeatsReason = !!target.reason && failure.text.includes(target.reason);
  return (
    <li class="device target">
      <div>
        <bdi class="title">{nameOf(target)}</bdi> <span class={`tag ${tone}`}>{words}</span>
        <small>
          <bdi>{target.service}</bdi>
          {target.tried_at && (
            <>
              {" · tried "}
              <Ago at={target.tried_at} /> ago
            </>
          )}
          {target.retry_at && ` · paused until ${moment(target.retry_at)}`}
        </small>
        {target.reason && (
          <small class="bad">
            <bdi>{target.reason}</bdi>
          </small>
        )}
        {target.mend && <small>{target.mend}</small>}
        {!repeatsReason && <Failure text={failure.text} />}
      </div>
      {may("admin") && (
        <Action class="small" does={`Test alerts to ${nameOf(target)}`} failed={failure.report} run={test}>
          Test
        </Action>
      )}
    </li>
  );
}
