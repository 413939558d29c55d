// What a person did that has not landed, on whatever screen they are.
import type { JSX } from "preact";
import { useArmed } from "../ask/armed";
import { type Deed, deeds, discard } from "../data/deeds";
import { useLoaded } from "../data/loader";
import { trace, type Unsent } from "../data/outbox";
import { asks, sessions } from "../data/store";
import { go, route } from "../router";
import { restoreDraft } from "../session/draft";
import { CopyButton } from "./bits";
import { Revealed } from "./code";

/** Whether the open screen shows it already, as a card that waits, a bubble or a file in the composer. */
function inPlace(deed: Deed): boolean {
  const [screen, id] = route.value;
  if (deed.kind === "upload") return !deed.refused && (screen === "s" ? id : screen) === deed.target;
  if (deed.kind === "prompt") return !deed.taken && screen === "s" && id === deed.target && !!sessions.get(id);
  const ask = deed.kind === "answer" && !deed.refused && asks.get(deed.target);
  return !!ask && (screen === "" || screen === "ask" || (screen === "s" && id === ask.session));
}

/** What the person wrote or chose. */
function wordsOf(deed: Deed): string {
  if (deed.kind === "rename") return deed.body.title;
  const parts =
    deed.kind === "prompt"
      ? [deed.body.text, ...(deed.body.attachments ?? []).map((file) => file.name)]
      : deed.kind === "answer"
        ? [deed.body.message, ...Object.values(deed.body.answers ?? {}).flat()]
        : [];
  return parts.filter(Boolean).join("\n");
}

export function NotDone(): JSX.Element {
  const shown = deeds.value.filter((deed) => (deed.refused || (deed.stuck && !deed.taken)) && !inPlace(deed));
  const traced = deeds.value.filter((deed): deed is Unsent => !!deed.taken && !deed.refused);
  return (
    <>
      {shown.length > 0 && (
        <section class="not-done" aria-label="Not done" aria-live="polite">
          <ul class="column">
            {shown.map((deed, place) => (
              <Notice key={deed.key} deed={deed} place={shown.length - place} />
            ))}
          </ul>
        </section>
      )}
      {traced.map((item) => (
        <Tracer key={item.key} item={item} />
      ))}
    </>
  );
}

function Notice({ deed, place }: { deed: Deed; place: number }): JSX.Element {
  // It may appear under a finger that was going for something else.
  const armed = useArmed(place);
  const words = wordsOf(deed);
  const button = (label: string, act?: () => void): JSX.Element => (
    <button
      type="button"
      class="button small"
      aria-disabled={!armed.value}
      onClick={() => {
        if (!armed.value) return;
        act?.();
        discard(deed);
      }}
    >
      {label}
    </button>
  );
  return (
    <li>
      <div>
        <bdi class="what">
          <Revealed text={deed.what ?? `Your ${deed.kind}`} />
        </bdi>
        {words && (
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
          <blockquote dir="auto" tabIndex={0}>
            {words}
          </blockquote>
        )}
        <p class="why">{deed.refused ?? "Not sent yet. It goes once the hub is back."}</p>
      </div>
      {deed.refused && (
        <div class="choices">
          {button("Dismiss")}
          {deed.kind === "prompt" && sessions.get(deed.target)
            ? button("Edit", () => {
                restoreDraft(deed.target, deed.body);
                go("s", deed.target);
              })
            : words && <CopyButton text={words} />}
        </div>
      )}
    </li>
  );
}

/** Follows what the hub has taken, until the agent has it or never will. */
function Tracer({ item }: { item: Unsent }): null {
  const session = sessions.get(item.target);
  useLoaded(() => trace(item), [item.key], { reasons: [asks.get(item.target)?.state, session?.queued_prompts, session?.status] });
  return null;
}
