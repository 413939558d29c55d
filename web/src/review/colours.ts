// Syntax colours for numbered lines.
import { canHighlight, highlighter } from "../ui/code";
import type { Token } from "../ui/highlight";
import type { Line } from "./anchor";

/** So many lines are read together. A comment or a string that runs over the end of them loses its colour. */
const stretchLines = 150;

/** The highlighter knows most languages by their usual ending. */
const languageOf = (path: string): string => path.slice(path.lastIndexOf(".") + 1).toLowerCase();

/** Returns the tokens of the lines that can be coloured. Each side of a hunk is read as the code that it is. */
export function colour(path: string, lines: Line[]): Map<Line, Token[]> {
  const coloured = new Map<Line, Token[]>();
  const tokenize = highlighter()?.tokenize;
  if (!tokenize) return coloured;
  for (const stretch of stretches(lines)) {
    const sides = stretch.some((line) => line.sign === "-") ? ["+", "-"] : ["-"];
    for (const other of sides) {
      const side = stretch.filter((line) => line.sign !== other);
      const code = side.map((line) => line.code).join("\n");
      const rows = canHighlight(code) ? tokenize(languageOf(path), code) : [];
      for (const [i, line] of side.entries()) {
        const tokens = rows[i];
        if (tokens?.map((token) => token.text).join("") === line.code) coloured.set(line, tokens); // colours never change the text
      }
    }
  }
  return coloured;
}

function stretches(lines: Line[]): Line[][] {
  const all: Line[][] = [[]];
  for (const line of lines) {
    if (line.sign === "@" || all.at(-1)?.length === stretchLines) all.push([]);
    if (line.sign !== "@") all.at(-1)?.push(line);
  }
  return all;
}
