// Numbered lines of code. A tap on one opens a comment under it.
import { signal, useSignal } from "@preact/signals";
import { Fragment, type JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { newKey } from "../data/http";
import { highlighter, Revealed } from "../ui/code";
import { TextBox } from "../ui/field";
import type { Token } from "../ui/highlight";
import { Icon } from "../ui/icons";
import { anchorAt, type Line, locate } from "./anchor";
import { colour } from "./colours";
import { type Comment, commentsOf } from "./comments";

const atOnce = 1000;
const kinds: Record<string, string> = { "+": "added", "-": "removed" };

/** The comment that is being written. Its box gets the focus back when it has moved, or was drawn anew elsewhere. */
const writing = signal("");

type Props = { session: string; path: string; base?: string; lines: Line[] };

export function Lines({ session, path, base, lines }: Props): JSX.Element {
  const comments = commentsOf(session);
  const shown = useSignal(atOnce);
  const placeOf = (comment: Comment): number => {
    const number = comment.path === path && !comment.outdated ? locate(comment, lines) : undefined;
    return lines.findIndex((line) => line.number === number && (line.sign === "-") === comment.removed);
  };
  const coloured = useMemo(() => colour(path, lines.slice(0, shown.value)), [lines, shown.value, highlighter()]);
  const rows = useMemo(
    () =>
      lines.slice(0, shown.value).map((line, place) => {
        const open = (): void => {
          const kept = comments.value.filter((c) => c.text.trim());
          const there = kept.find((c) => placeOf(c) === place);
          const comment = there ?? { ...anchorAt(lines, line.sign === "-", line.number), id: newKey(), path, base, text: "" };
          comments.value = there ? kept : [...kept, comment];
          writing.value = comment.id;
        };
        return <Row line={line} tokens={coloured.get(line)} open={open} />;
      }),
    [coloured],
  );
  // Typing changes no place, and finding one takes a pass over the lines.
  const anchors = comments.value.map((c) => [c.id, c.number, c.outdated]).join();
  const places = useMemo(() => comments.value.map(placeOf), [lines, anchors]);
  const here = comments.value
    .map((comment, i) => ({ comment, end: (places[i] ?? -1) + 1 }))
    .filter(({ end }) => end > 0 && end <= shown.value)
    .sort((a, b) => a.end - b.end);
  return (
    <>
      <div class="lines">
        {here.map(({ comment, end }, i) => (
          <Fragment key={comment.id}>
            {rows.slice(here[i - 1]?.end ?? 0, end)}
            <CommentBox session={session} comment={comment} />
          </Fragment>
        ))}
        {rows.slice(here.at(-1)?.end ?? 0)}
      </div>
      {lines.length > shown.value && (
        <button type="button" class="button wide" onClick={() => (shown.value += atOnce)}>
          Show more of {lines.length.toLocaleString()} lines
        </button>
      )}
    </>
  );
}

type RowProps = { line: Line; tokens?: Token[]; open: () => void };

function Row({ line: { sign, number, code }, tokens = [{ text: code }], open }: RowProps): JSX.Element {
  if (sign === "@") {
    return (
      <div class="gap exact">
        <Revealed text={code} />
      </div>
    );
  }
  const tap = (event: Event): void => {
    if (event.target instanceof HTMLButtonElement || getSelection()?.isCollapsed !== false) open();
  };
  return (
    // biome-ignore lint/a11y: the whole row is for the thumb, and its button for the keyboard
    <div class={`ln ${kinds[sign] ?? ""}`} onClick={tap}>
      <button type="button" aria-label={`Comment on ${sign === "-" ? "removed line" : "line"} ${number}`}>
        {number}
      </button>
      <span class="sign">{sign}</span>
      <code class="exact">
        {tokens.map(({ text, kind }) => (
          <span class={kind}>
            <Revealed text={text} />
          </span>
        ))}
      </code>
    </div>
  );
}

/** Called when the comments leave the screen, so that no box takes the focus on return. */
export function stopWriting(): void {
  writing.value = "";
}

export function CommentBox({ session, comment }: { session: string; comment: Comment }): JSX.Element {
  const comments = commentsOf(session);
  const change = (...to: Comment[]): void => {
    comments.value = comments.value.flatMap((c) => (c.id === comment.id ? to : c));
  };
  const frame = useRef<HTMLDivElement>(null);
  const wanted = writing.value === comment.id;
  useLayoutEffect(() => {
    const box = frame.current?.querySelector("textarea");
    if (!wanted || !box || document.activeElement === box) return;
    box.focus();
    if (document.activeElement === box) box.setSelectionRange(box.value.length, box.value.length);
  });
  // A box that is taken away or moved may blur too. Only one that is still there without the focus was left.
  const blurred = ({ target }: FocusEvent): void =>
    queueMicrotask(() => {
      if (writing.peek() === comment.id && (target as Element).isConnected && document.activeElement !== target)
        writing.value = "";
    });
  const focused = ({ target }: FocusEvent): void => {
    if (target instanceof HTMLTextAreaElement) writing.value = comment.id;
  };
  return (
    <div class="comment" ref={frame} onFocusIn={focused} onFocusOut={blurred}>
      <TextBox label="Comment" value={comment.text} onInput={(text) => change({ ...comment, text })} />
      <button type="button" class="button bare square" aria-label="Remove the comment" onClick={() => change()}>
        <Icon name="close" />
      </button>
    </div>
  );
}
