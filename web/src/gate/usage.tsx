// Tokens and cost by day and by session.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import type { Spending, Usage } from "../data/types";
import { link } from "../router";
import { Choice, Section } from "../ui/bits";
import { cost, count, dots, tokenCount, tokens } from "../ui/format";
import { Missing } from "../ui/loaded";

const priced = (usage: Usage): string => cost(usage) || (tokenCount(usage) > 0 ? "cost unknown" : "");

const dollarsOnly = (budget: Spending["budget"]): boolean =>
  Boolean(budget.day_usd || budget.session_usd) && !budget.day_tokens && !budget.session_tokens;

const dayName = (day: string): string => new Date(`${day}T12:00`).toLocaleDateString([], { day: "numeric", month: "short" });

export function UsageView(): JSX.Element {
  const days = useSignal("30");
  const loaded = useLoaded(() => get("/usage", { query: { days: Number(days.value) } }), [days.value], { every: 10_000 });
  const spending = loaded.value ?? loaded.former;
  const today = spending?.days.at(-1)?.usage;
  if (!spending || !today) return <Missing loaded={loaded} />;
  const { total, budget, sessions } = spending;
  const limit = (usd?: number, most?: number): string =>
    dots(usd !== undefined && `$${usd}`, most !== undefined && `${count(most)} tokens`);
  const [dayLimit, sessionLimit] = [limit(budget.day_usd, budget.day_tokens), limit(budget.session_usd, budget.session_tokens)];
  return (
    <>
      <div class="figures">
        <Figure title="Today" usage={today} note={dayLimit && `Budget ${dayLimit}`} />
        <Figure title={`${spending.days.length} days`} usage={total} note={sessionLimit && `${sessionLimit} a session`} />
        {dollarsOnly(budget) && (total.unpriced_tokens ?? 0) > 0 && (
          <p class="note">The budget does not count usage whose cost is unknown. A budget in tokens would.</p>
        )}
      </div>
      <Chart spending={spending}>
        <Choice
          legend="Period"
          compact
          value={days.value}
          onChange={(n) => (days.value = n)}
          options={["7", "30", "90"].map((n) => [n, `${n}d`])}
        />
      </Chart>
      {sessions.length > 0 && (
        <Section title="Sessions that used most">
          <ul class="rows">
            {sessions.map(({ session, title, removed, usage }) => (
              <li key={session}>
                <a class="row hit" href={removed ? undefined : link("s", session)} data-stop>
                  <bdi class="title">{removed ? "A deleted session" : title || "Untitled session"}</bdi>
                  <span class="cost">{dots(tokens(usage), priced(usage))}</span>
                </a>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function Figure({ title, usage, note }: { title: string; usage: Usage; note: string }): JSX.Element {
  return (
    <div class="panel">
      <small>{title}</small>
      <strong>{priced(usage) || "Nothing"}</strong>
      <small>{tokens(usage)}</small>
      {note && <small>{note}</small>}
    </div>
  );
}

function Chart({ spending: { days, budget, total }, children }: { spending: Spending; children: JSX.Element }): JSX.Element {
  const unit = useSignal(total.cost_usd === undefined ? "tokens" : "usd");
  const inDollars = unit.value === "usd";
  const value = (usage: Usage): number => (inDollars ? (usage.cost_usd ?? 0) : tokenCount(usage));
  const limit = inDollars ? budget.day_usd : budget.day_tokens;
  const top = Math.max(...days.map(({ usage }) => value(usage)));
  const pointed = useSignal<string | undefined>(undefined);
  const read = days.find(({ day }) => day === pointed.value) ?? days.at(-1);
  const words = ({ day, usage }: Spending["days"][number]): string => dots(dayName(day), tokens(usage), priced(usage));
  const height = (amount: number): string => `${top > 0 ? (100 * amount) / top : 0}%`;

  return (
    <section class="panel chart" aria-label="Usage by day">
      <header>
        <Choice
          legend="Unit"
          compact
          value={unit.value}
          onChange={(chosen) => (unit.value = chosen)}
          options={[
            ["usd", "Cost"],
            ["tokens", "Tokens"],
          ]}
        />
        {children}
      </header>
      <p class="note">{read && words(read)}</p>
      <ol
        class="bars"
        onPointerLeave={({ pointerType }) => {
          if (pointerType === "mouse") pointed.value = undefined;
        }}
      >
        {days.map((entry) => (
          <li key={entry.day} class={entry === read ? "read" : undefined} onPointerEnter={() => (pointed.value = entry.day)}>
            <span class="unseen">{words(entry)}</span>
            {/* A day whose cost is unknown is hatched, so that it is not taken for a free one. */}
            {inDollars && entry.usage.cost_usd === undefined && tokenCount(entry.usage) > 0 ? (
              <span class="column-bar unknown" />
            ) : (
              <span class="column-bar" style={{ height: height(value(entry.usage)) }} />
            )}
          </li>
        ))}
        {limit !== undefined && limit <= top && <li class="limit" style={{ bottom: height(limit) }} aria-hidden="true" />}
      </ol>
      <footer aria-hidden="true">
        <small>{dayName(days[0]?.day ?? "")}</small>
        <small>Today</small>
      </footer>
    </section>
  );
}
