// Keeping the comments on their lines, in files that are on screen or not.
import { get } from "../data/http";
import { gitPatience } from "../data/loader";
import { mayPass } from "../data/retry";
import { anchorAt, type Line, locate } from "./anchor";
import { type Comment, commentsOf, fileLines, patchLines } from "./comments";

type Source = { lines: Line[]; cut?: boolean };

/** A removed line is only in its diff. */
async function read(session: string, { path, removed, base }: Comment): Promise<Source> {
  try {
    if (removed) {
      const [file] = (await get("/sessions/{id}/diff", { path: { id: session }, query: { base, path }, timeout: gitPatience }))
        .files;
      return { lines: patchLines(file?.patch ?? ""), cut: file?.cut };
    }
    const file = await get("/sessions/{id}/file", { path: { id: session }, query: { path } });
    return { lines: fileLines(file.text), cut: file.cut };
  } catch (error) {
    if (mayPass(error)) throw error;
    return { lines: [] }; // the file is gone, or is no longer text
  }
}

function followed(comment: Comment, { lines, cut }: Source): Comment {
  const number = locate(comment, lines);
  if (number !== undefined) return { ...comment, ...anchorAt(lines, comment.removed, number), outdated: undefined };
  const beyondTheCut = cut && lines.every((line) => line.number < comment.number);
  return beyondTheCut ? comment : { ...comment, outdated: true };
}

const sourceOf = ({ path, removed, base }: Comment): string => JSON.stringify([path, removed, removed && base]);

/** Gives each comment the number that its line has now, or marks it as outdated. */
export async function followComments(session: string, over: AbortSignal): Promise<true> {
  const comments = commentsOf(session);
  const sources = new Map<string, Source>();
  for (const comment of comments.peek()) {
    if (!sources.has(sourceOf(comment))) sources.set(sourceOf(comment), await read(session, comment));
  }
  over.throwIfAborted();
  comments.value = comments
    .peek()
    .map((comment) => {
      const source = sources.get(sourceOf(comment));
      return source ? followed(comment, source) : comment;
    })
    .filter((comment) => !comment.outdated || comment.text.trim());
  return true;
}
