import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { explain, get } from "../data/http";
import type { Hit, Page } from "../data/types";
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
  title: "Title",
};

export function Search({ query }: { query: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const typed = useSignal(query);
  const searched = useRef(query);
  const found = useSignal<(Page<Hit> & { query: string }) | undefined>(undefined);
  const error = useSignal("");
  const search = (after?: string): Promise<Page<Hit>> => get("search", { q: query, limit: 30, after });

  useEffect(() => field.current?.focus(), []);
  useEffect(() => {
    const timer = setTimeout(() => {
      searched.current = typed.value;
      if (route.peek()[0] === "search") replace("search", typed.value);
    }, typingPause);
    return () => clearTimeout(timer);
  }, [typed.value]);
  useEffect(() => {
    let wanted = true;
    // Only a link changes the field: more may have been typed since the last search.
    if (query !== searched.current) typed.value = query;
    error.value = "";
    if (!query.trim()) found.value = undefined;
    else {
      search().then(
        (page) => {
          if (wanted) found.value = { ...page, query };
        },
        (failure: unknown) => {
          if (wanted) error.value = explain(failure);
        },
      );
    }
    return () => {
      wanted = false;
    };
  }, [query]);

  const page = found.value;
  const more = async (): Promise<void> => {
    const next = await search(page?.next);
    if (page && found.value === page) found.value = { ...next, query, items: [...page.items, ...next.items] };
  };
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
      <Failure text={error.value} />
      {!page?.items.length && !error.value && (
        <Empty icon="search" title={page ? "Nothing found" : "Everything ever said"}>
          {page ? "Every word must match. Try fewer." : "Prompts, answers, commands and their output. Put a phrase in quotes."}
        </Empty>
      )}
      {page && page.items.length > 0 && (
        <ul class="rows">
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
      {page?.next && page.query === query && (
        <Action class="wide" run={more}>
          Show more
        </Action>
      )}
    </Screen>
  );
}
