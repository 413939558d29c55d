// The start of the queue, and what blocks it, for the inbox.
import type { JSX } from "preact";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { loaded, sessions } from "../data/store";
import { link } from "../router";
import { Section } from "../ui/bits";
import { SessionRows } from "./sessions";

const shown = 10;

export function useQueue(): { count: string; draw: JSX.Element | null } {
  // The stream tells of each session that joins or leaves. Nothing tells of a blocker.
  const known = sessions.all().filter((s) => s.waiting).length;
  const queue = useLoaded(async () => (loaded.value ? get("/queue") : undefined), [loaded.value], {
    reasons: [known],
    every: known > 0 ? 5000 : 30_000,
  }).value;
  const waiting = queue?.sessions.map((s) => sessions.get(s.id) ?? s).filter((s) => s.waiting) ?? [];
  if (!queue || waiting.length === 0) return { count: "", draw: null };
  const count = `${waiting.length}${queue.more ? "+" : ""}`;
  const draw = (
    <Section title="Queued">
      <SessionRows sessions={waiting.slice(0, shown)}>
        {queue.blockers.map((b) => (
          <li key={b.session ?? b.host}>
            <a class="row" href={b.session ? link("s", b.session) : link("hosts")}>
              <span class="dot needs_you" />
              <bdi class="title">{b.session ? `“${b.title}” keeps its place` : `${b.host} takes no work`}</bdi>
              <span />
              <bdi class="line">{b.why.charAt(0).toUpperCase() + b.why.slice(1)}</bdi>
            </a>
          </li>
        ))}
      </SessionRows>
      {waiting.length > shown && <p class="note">These are the first of {count}.</p>}
    </Section>
  );
  return { count, draw };
}
