// Finding a comment's line again after the code has changed.

/** A removed line has its number in the old file, and any other that in the new. */
export type Line = { sign: string; number: number; code: string };

export type Anchor = {
  removed: boolean;
  number: number;
  quote: string;
  /** The lines around it, the nearest first. */
  above?: string[];
  below?: string[];
  /** No other line in sight read the same. */
  unique?: boolean;
};

const longestQuote = 300;
const contextLines = 3;

const quoteOf = (code: string): string =>
  code.length > longestQuote ? `${code.slice(0, longestQuote).replace(/\p{Cs}$/u, "")}…` : code;

/** The quotes of the removed lines, or of the others, by their numbers. */
function side(lines: Line[], removed: boolean): Map<number, string> {
  const own = lines.filter(({ sign }) => sign !== "@" && (sign === "-") === removed);
  return new Map(own.map(({ number, code }) => [number, quoteOf(code)]));
}

function context(quotes: Map<number, string>, number: number, step: number): string[] {
  const near: string[] = [];
  for (let n = number + step; near.length < contextLines && quotes.has(n); n += step) near.push(quotes.get(n) ?? "");
  return near;
}

const numbersOf = (quotes: Map<number, string>, quote: string): number[] =>
  [...quotes.keys()].filter((number) => quotes.get(number) === quote);

export function anchorAt(lines: Line[], removed: boolean, number: number): Anchor {
  const quotes = side(lines, removed);
  const quote = quotes.get(number) ?? "";
  const unique = numbersOf(quotes, quote).length === 1;
  return { removed, number, quote, unique, above: context(quotes, number, -1), below: context(quotes, number, 1) };
}

function commonStart(a: string[], b: string[]): number {
  const differs = a.findIndex((text, i) => text !== b[i]);
  return differs < 0 ? a.length : differs;
}

/**
 * The number that an anchor's line has now. It must read the same and keep half of the lines around it, or one
 * if no other line reads so. In doubt there is none: a comment must never stand under code that it was not meant for.
 */
export function locate({ removed, number, quote, above = [], below = [], unique }: Anchor, lines: Line[]): number | undefined {
  const quotes = side(lines, removed);
  const same = numbersOf(quotes, quote);
  const half = (above.length + below.length) / 2;
  const scores = same.map((n) => commonStart(above, context(quotes, n, -1)) + commonStart(below, context(quotes, n, 1)));
  const top = scores.reduce((a, b) => Math.max(a, b), 0);
  if (top < (unique && same.length === 1 ? Math.min(1, half) : half)) return undefined;
  const best = same.filter((_, i) => scores[i] === top);
  return best.length === 1 ? best[0] : best.find((n) => n === number);
}
