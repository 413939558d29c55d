// The folders and files of a session's repository.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { get } from "../data/http";
import { useLoaded, usePages } from "../data/loader";
import type { FolderEntry, Page, TextFile } from "../data/types";
import { link } from "../router";
import { Action, Empty } from "../ui/bits";
import { Revealed } from "../ui/code";
import { size } from "../ui/format";
import { Icon } from "../ui/icons";
import { Shown } from "../ui/loaded";
import { fileLines } from "./comments";
import { Lines } from "./lines";

type Props = { session: string; path: string };
type Asking = Props & { reasons: unknown[] };

export function Trail({ session, path }: Props): JSX.Element {
  const steps = path ? path.split("/") : [];
  return (
    <nav class="trail path" aria-label="Path">
      {["repository", ...steps].map((name, i) => (
        <a href={i < steps.length ? link("review", session, "files", steps.slice(0, i).join("/")) : undefined}>
          <bdi>
            <Revealed text={name} />
          </bdi>
        </a>
      ))}
    </nav>
  );
}

export function Folder({ reasons, ...props }: Asking): JSX.Element {
  const folder = usePages(
    "/sessions/{id}/folder",
    { path: { id: props.session }, query: { path: props.path, limit: 500 } },
    { reasons },
  );
  return <Shown loaded={folder} draw={(page) => <Entries {...props} {...page} more={folder.more} />} />;
}

function Entries({ items, next, more, ...props }: Props & Page<FolderEntry> & { more: () => Promise<void> }): JSX.Element {
  const entries = items.filter(({ name }) => name !== ".git").sort((a, b) => Number(b.folder) - Number(a.folder));
  if (entries.length === 0) {
    return (
      <Empty icon="folder" title="Nothing here">
        Symlinks are not listed.
      </Empty>
    );
  }
  return (
    <>
      <ul class="rows">
        {entries.map(({ name, folder, size: bytes }) => (
          <li key={name}>
            <a
              class="named"
              href={link("review", props.session, folder ? "files" : "file", props.path ? `${props.path}/${name}` : name)}
              data-stop
            >
              <Icon name={folder ? "folder" : "read"} />
              <span class="path exact">
                <Revealed text={name} />
              </span>
              {!folder && <small>{size(bytes)}</small>}
            </a>
          </li>
        ))}
      </ul>
      {next && (
        <Action class="wide" run={more}>
          Show more
        </Action>
      )}
    </>
  );
}

export function FileView({ reasons, ...props }: Asking): JSX.Element {
  const { session, path } = props;
  const file = useLoaded(() => get("/sessions/{id}/file", { path: { id: session }, query: { path } }), [session, path], {
    reasons,
  });
  return <Shown loaded={file} draw={(content) => <Content {...props} file={content} />} />;
}

function Content({ file, ...props }: Props & { file: TextFile }): JSX.Element {
  const lines = useMemo(() => fileLines(file.text), [file.text]);
  return (
    <div class="change">
      <Lines {...props} lines={lines} />
      {lines.length === 0 && <p class="remark">The file is empty.</p>}
      {file.cut && <p class="remark">Only the first megabyte of {size(file.size)} is shown.</p>}
    </div>
  );
}
