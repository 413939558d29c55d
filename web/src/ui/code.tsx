// Commands and output. All of it is drawn as text nodes, never as HTML.
import { signal, useSignal } from "@preact/signals";
import type { ComponentChild, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { getBlob, getText } from "../data/http";
import type { BlobRef } from "../data/types";
import { Action, CopyButton } from "./bits";
import { saveAs } from "./blob";
import { size } from "./format";

/** Whatever has no shape of its own, or changes how its neighbours are drawn. Line feeds, tabs and spaces are what they seem. */
const hidden = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** An element for each of very many would freeze the page. */
const mostMarks = 500;

/** What a host puts in the place of a secret. */
const masked = /(‹masked(?: \w+)?›)/;

/** Text in which every character can be seen, and so can each place where a secret was taken out. */
export function Revealed({ text }: { text: string }): JSX.Element {
  const parts = text.split(masked);
  if (parts.length === 1 || parts.length > 2 * mostMarks || text.split(hidden, 2 * mostMarks + 1).length > 2 * mostMarks) {
    return <Characters text={text} />;
  }
  const secret = (mark: string): JSX.Element => (
    <mark class="masked" title="A secret of the agent's. The call has its real value here.">
      {mark}
    </mark>
  );
  return <>{parts.map((part, i) => (i % 2 ? secret(part) : <Characters text={part} />))}</>;
}

function Characters({ text }: { text: string }): JSX.Element {
  const name = (char: string): string => `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const parts = text.split(hidden);
  if (parts.length > 2 * mostMarks) return <>{parts.map((part, i) => (i % 2 ? `‹${name(part)}›` : part)).join("")}</>;
  return <>{parts.map((part, i) => (i % 2 ? <mark class="char">{name(part)}</mark> : part))}</>;
}

type Highlighter = typeof import("./highlight");
const fetched = signal<Highlighter | undefined>(undefined);

/** It is fetched with the first code that needs it. Until then, and without it, code is plain. */
export function highlighter(): Highlighter | undefined {
  if (!fetched.value) import("./highlight").then((module) => (fetched.value = module)).catch(() => {});
  return fetched.value;
}

// Some grammars take time that grows with the square of a run of words.
const mostHighlighted = 12_000;
const longRun = /[\w\s]{500}/;

export const canHighlight = (code: string): boolean => code.length <= mostHighlighted && !longRun.test(code);

export function Code({ code, language }: { code: string; language?: string }): JSX.Element {
  const paint = language && canHighlight(code) ? highlighter()?.highlight : undefined;
  const body = useMemo(() => paint?.(language ?? "", code) ?? code, [code, language, paint]);
  return (
    <div class="code">
      <Scroller label="Code">
        <pre>{body}</pre>
      </Scroller>
      <CopyButton text={code} />
    </div>
  );
}

/** A box that scrolls, for the keyboard too. */
export function Scroller({ label, children }: { label: string; children: ComponentChild }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus
    <figure class="scroller" tabIndex={0} aria-label={label}>
      {children}
    </figure>
  );
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: this is what a terminal's colour codes start with
const colours = /\x1b\[[0-9;?]*[A-Za-z]/g;
const mostShown = 2 << 20;

export function Output({ text }: { text: string }): JSX.Element {
  return (
    <div class="code">
      <Scroller label="Output">
        <pre>{text.replace(colours, "")}</pre>
      </Scroller>
    </div>
  );
}

type LongProps = { text: string; blob?: BlobRef; cut?: boolean; draw: (text: string) => ComponentChild };

/** A text of which the event has only the start. The rest is fetched when asked for; a huge one opens apart. */
export function Long({ text, blob, cut, draw }: LongProps): JSX.Element {
  const whole = useSignal<string | undefined>(undefined);
  return (
    <>
      {draw(whole.value ?? text)}
      {blob && whole.value === undefined && (
        <p class="more">
          {blob.size <= mostShown ? (
            <Action class="small" run={async () => (whole.value = await getText(blob))}>
              Show all {size(blob.size)}
            </Action>
          ) : (
            <Action class="small" run={async () => saveAs("output.txt", await getBlob(blob.id))}>
              Download all {size(blob.size)}
            </Action>
          )}
          {cut && " The line was longer still, and is cut there."}
        </p>
      )}
    </>
  );
}
