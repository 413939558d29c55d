// The changes that this device has marked as seen. A mark is for one exact change, so it goes when the file changes again.
import { signal } from "@preact/signals";
import { saved } from "../data/saved";
import type { ChangedFile } from "../data/types";

const mostMarks = 2000;

const marks = saved<string[]>("seen changes", []);

/** Without its patch nothing tells one change from the next, so such a mark lasts until the list is read again. */
const fleeting = signal<ChangedFile[]>([]);

const fingerprints = new WeakMap<ChangedFile, string>();

/** A patch names the content before and after in its head, so its start is enough. */
function fingerprint(session: string, file: ChangedFile): string {
  let known = fingerprints.get(file);
  if (!known) {
    let hash = 0xcbf29ce484222325n; // FNV-1a: crypto.subtle is missing over plain HTTP
    const head = file.patch?.split("\n@@", 1)[0];
    for (const char of `${session}\0${file.path}\0${head}`)
      hash = BigInt.asUintN(64, (hash ^ BigInt(char.charCodeAt(0))) * 0x100000001b3n);
    known = hash.toString(36);
    fingerprints.set(file, known);
  }
  return known;
}

const namesContent = (file: ChangedFile): boolean => /^(index [0-9a-f]+\.\.|similarity index 100%)/m.test(file.patch ?? "");

export const isSeen = (session: string, file: ChangedFile): boolean =>
  namesContent(file) ? marks.value.includes(fingerprint(session, file)) : fleeting.value.includes(file);

export function markSeen(session: string, file: ChangedFile, seen: boolean): void {
  const toggled = <T>(all: T[], one: T): T[] =>
    [...all.filter((other) => other !== one), ...(seen ? [one] : [])].slice(-mostMarks);
  if (namesContent(file)) marks.value = toggled(marks.value, fingerprint(session, file));
  else fleeting.value = toggled(fleeting.value, file);
}
