import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { usePages } from "../data/loader";
import { link, replace, route } from "../router";
import { Action, Ago, Empty, Failure, Screen } from "../ui/bits";
import { Icon } from "../ui/icons";

const typingPause = 150;

const kinds: Record<string, string> = {
  prompt: "You",
  message: "Agent",
  thinking: "Thinking",
  tool_call: "Tool call",
  tool_result: "Tool output",
  ask: "Question",
  answer: "Answer",
  peer: "Mesh",
  title: "Title",
};

export function Search({ query }: { query: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const typed = useSignal(query);
  const searched = useRef(query);
  const asked = query.trim() !== "";
  const found = usePages("/search", asked ? { query: { q: query, limit: 30 } } : undefined);

  useEffect(() => field.current?.focus(), []);
  useEffect(() => {
    const timer = setTimeout(() => {
      searched.current = typed.value;
      if (route.peek()[0] === "search") replace("search", typed.value);
    }, typingPause);
    return () => clearTimeout(timer);
  }, [typed.value]);
  useEffect(() => {
    // Only a link changes the field: more may have been typed since the last search.
    if (query !== searched.current) typed.value = query;
  }, [query]);

  const page = asked ? (found.value ?? found.former) : undefined;
  const nothing = asked && found.value !== undefined;
  return (
    <Screen title="Search">
      <label class="search">
        <Icon name="search" />
        <input
          ref={field}
          type="search"
          aria-label="Search all sessions"
          placeholder="Search all sessions"
          autocapitalize="off"
          value={typed.value}
          onInput={(event) => (typed.value = event.currentTarget.value)}
        />
      </label>
      <Failure text={found.error} />
      {!page?.items.length && !found.error && (nothing || !asked) && (
        <Empty icon="search" title={nothing ? "Nothing found" : "Everything ever said"}>
          {nothing ? "Every word must match. Try fewer." : "Prompts, answers, commands and their output. Put a phrase in quotes."}
        </Empty>
      )}
      {page && page.items.length > 0 && (
        <ul class="rows" aria-busy={!found.value}>
          {page.items.map((hit) => (
            <li key={`${hit.session}/${hit.seq}`}>
              <a class="row hit" href={hit.seq ? link("s", hit.session, hit.seq) : link("s", hit.session)} data-stop>
                <bdi class="title">{hit.title || "Untitled session"}</bdi>
                <Ago at={hit.at} />
                <bdi class="line">
                  <span class="tag">{kinds[hit.kind] ?? hit.kind}</span>{" "}
                  {hit.snippet.map(({ text, match }) => (match ? <mark>{text}</mark> : text))}
                </bdi>
              </a>
            </li>
          ))}
        </ul>
      )}
      {found.value?.next && (
        <Action class="wide" run={found.more}>
          Show more
        </Action>
      )}
    </Screen>
  );
}
