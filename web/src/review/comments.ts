// Comments on lines, which outlive the page until they are sent as one prompt.
import type { Signal } from "@preact/signals";
import { newKey } from "../data/http";
import { saved } from "../data/saved";
import type { Anchor, Line } from "./anchor";

export type Comment = Anchor & {
  id: string;
  path: string;
  /** What the diff was against, in which it was written. */
  base?: string;
  /** Its line has changed or gone. Its number is the last that was known. */
  outdated?: boolean;
  text: string;
};

export function commentsOf(session: string): Signal<Comment[]> {
  const comments = saved<Comment[]>(`draft ${session} comments`, []);
  // Those that the first release stored have no id.
  if (comments.peek().some((c) => !c.id)) comments.value = comments.peek().map((c) => ({ ...c, id: newKey() }));
  return comments;
}

export const written = (comments: Comment[]): Comment[] =>
  comments.filter((c) => c.text.trim()).sort((a, b) => a.path.localeCompare(b.path) || a.number - b.number);

/** Names and code are the agent's words or a stranger's. Each stays on one line, so that it cannot pass for a comment. */
const oneLine = (text: string): string =>
  text.replace(/(?!\t)[\p{Cc}\u2028\u2029]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

function caveat({ outdated, removed }: Comment): string {
  if (outdated) return " (outdated: the code has changed since, and this is where the line was)";
  return removed ? " (a removed line, by its old number)" : "";
}

export function reviewPrompt(comments: Comment[], note: string): string {
  const start =
    "Please address these review comments. Paths are from the top of the repository, and lines after > are quoted code.";
  const parts = comments.map((c) => `${oneLine(c.path)}:${c.number}${caveat(c)}\n> ${oneLine(c.quote)}\n${c.text.trim()}`);
  return [start, ...parts, note.trim() && `Overall:\n${note.trim()}`].filter(Boolean).join("\n\n");
}

export function fileLines(text: string): Line[] {
  const all = text.replace(/^\ufeff/, "").split(/\r?\n/);
  return all.slice(0, all.at(-1) ? undefined : -1).map((code, i) => ({ sign: "", number: i + 1, code }));
}

/** The lines of one file's patch, each hunk after a line that has the sign @. */
export function patchLines(patch: string): Line[] {
  const lines: Line[] = [];
  let [before, after, inHunk] = [0, 0, false];
  for (const text of patch.split("\n")) {
    const [sign, code] = [text.charAt(0), text.slice(1).replace(/\r$/, "")];
    const hunk = /^@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)/s.exec(text);
    if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      if (after > 1) lines.push({ sign: "@", number: 0, code: `⋯ ${hunk[3]}` });
    } else if (!inHunk || !sign || !" +-\\".includes(sign)) {
      inHunk = false;
      if (/^(old mode|new mode|(new|deleted) file mode 1[26])/.test(text))
        lines.push({ sign: "@", number: 0, code: modeNote(text) });
    } else if (sign === "\\") lines.push({ sign: "@", number: 0, code: code.trim() });
    else {
      lines.push({ sign, number: sign === "-" ? before : after, code });
      if (sign !== "+") before++;
      if (sign !== "-") after++;
    }
  }
  return lines;
}

const modeNote = (header: string): string =>
  header.replace("file mode 120000", "symlink").replace("file mode 160000", "submodule");
