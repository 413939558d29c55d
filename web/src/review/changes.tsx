// The files that differ from the merge base, as git has them now.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { get } from "../data/http";
import { gitPatience, useLoaded } from "../data/loader";
import type { ChangedFile, Diff } from "../data/types";
import { link } from "../router";
import { Empty } from "../ui/bits";
import { Revealed } from "../ui/code";
import { plural } from "../ui/format";
import { Icon } from "../ui/icons";
import { Counts } from "../ui/job";
import { Shown } from "../ui/loaded";
import { patchLines } from "./comments";
import { Lines } from "./lines";
import { isSeen, markSeen } from "./seen";

/** Files start out open while their changed lines add up to no more. */
const openLines = 400;

const omissions: Record<string, string> = {
  binary: "A binary file.",
  too_large: "Over 8 MB, so it is not compared.",
  protected: "The machine's rules keep this file closed.",
  repository: "A git repository of its own.",
  submodule: "A submodule with changes inside. They are not shown here.",
  not_fetched: "This partial clone has not fetched it, so it is not compared.",
};

type Props = { session: string; base?: string; turn?: number };

const diffOf = ({ session, base, turn }: Props, path?: string): Promise<Diff> =>
  get("/sessions/{id}/diff", { path: { id: session }, query: { base, turn, path }, timeout: gitPatience });

export function ChangedFiles({ reasons, ...props }: Props & { reasons: unknown[] }): JSX.Element {
  const changes = useLoaded(() => diffOf(props), [props], { reasons });
  return <Shown loaded={changes} draw={(diff) => <Listing {...props} diff={diff} />} waiting="Asking the machine…" />;
}

const againstOf = ({ commit, base }: Diff): string =>
  !commit ? "with no commit yet" : base === "HEAD" ? "since the last commit" : `against ${base}`;

function Listing({ diff, ...props }: Props & { diff: Diff }): JSX.Element {
  const { files, more } = diff;
  const against = props.turn ? "in this turn" : againstOf(diff);
  if (files.length === 0) {
    return (
      <Empty icon="check" title="No changes">
        Nothing differs {against}.
      </Empty>
    );
  }
  const sum = (side: "added" | "removed"): number => files.reduce((n, file) => n + file[side], 0);
  const seen = new Set(files.filter((file) => isSeen(props.session, file)));
  let room = openLines;
  return (
    <>
      <p class="summary">
        {more ? `${files.length} of ${files.length + more} files` : plural(files.length, "file")}{" "}
        <Counts added={sum("added")} removed={sum("removed")} /> <bdi>{against}</bdi>
        {seen.size > 0 && ` · ${seen.size} seen`}
      </p>
      {files.map((file) => {
        const cost = file.added + file.removed + 8;
        const open = !file.cut && !seen.has(file) && cost <= room;
        if (open) room -= cost;
        return <Change key={file.path} {...props} listed={file} first={open} seen={seen.has(file)} />;
      })}
      <p class="remark">Tap a line to comment on it.</p>
    </>
  );
}

function Change({ listed, first, seen, ...props }: Props & { listed: ChangedFile; first: boolean; seen: boolean }): JSX.Element {
  const open = useSignal(first);
  const wanted = useSignal(false);
  const apart = wanted.value && listed.cut;
  const alone = useLoaded(async () => (apart ? (await diffOf(props, listed.path)).files[0] : undefined), [apart], {
    reasons: [listed],
  });
  const file = alone.value ?? listed;
  const lines = useMemo(() => (open.value ? patchLines(file.patch ?? "") : []), [file.patch, open.value]);
  const see = ({ currentTarget: box }: { currentTarget: HTMLInputElement }): void => {
    markSeen(props.session, listed, !seen);
    open.value = seen;
    requestAnimationFrame(() => box.closest("section")?.scrollIntoView({ block: "nearest" })); // its head may have been stuck far below its start
  };
  return (
    <section class="change" aria-label={file.path}>
      <div class={seen ? "change-top seen" : "change-top"}>
        <button type="button" class="change-head" aria-expanded={open.value} onClick={() => (open.value = !open.value)}>
          <Icon name="chevron" />
          <span class="path exact">
            <Revealed text={file.old_path ? `${file.old_path} → ${file.path}` : file.path} />
          </span>
          {file.status !== "modified" && <span class="tag">{file.status === "added" ? "new" : file.status}</span>}
          <Counts {...file} />
        </button>
        <label title="Seen">
          <input type="checkbox" aria-label="Seen" checked={seen} onChange={see} />
        </label>
      </div>
      {open.value && (
        <>
          {lines.length > 0 && <Lines {...props} path={file.path} lines={lines} />}
          {apart && file === listed ? (
            <p class="remark">{alone.error ?? "Asking the machine…"}</p>
          ) : file.cut && file === listed ? (
            <button type="button" class="button wide" onClick={() => (wanted.value = true)}>
              {lines.length > 0 ? "Load the rest" : "Load the changes"}
            </button>
          ) : (
            <Remark session={props.session} file={file} empty={lines.length === 0} />
          )}
        </>
      )}
    </section>
  );
}

function Remark({ session, file, empty }: { session: string; file: ChangedFile; empty: boolean }): JSX.Element | null {
  if (file.omitted) return <p class="remark">{omissions[file.omitted] ?? file.omitted}</p>;
  const remark = file.cut ? "Cut short: it has over 2 MB of changes. " : empty ? "No lines changed. " : "";
  const hasMore = file.status !== "deleted" && file.status !== "added";
  if (!remark && !hasMore) return null;
  return (
    <p class="remark">
      {remark}
      {hasMore && <a href={link("review", session, "file", file.path)}>Whole file</a>}
    </p>
  );
}
