// What a session has left running: a row above the composer, and a sheet with each command's output.
import { useSignal } from "@preact/signals";
import type { JSX, TargetedEvent } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { get, write } from "../data/http";
import { useLoaded } from "../data/loader";
import { may } from "../data/role";
import { whyClosed } from "../data/sandbox";
import type { BackgroundCommand, Session } from "../data/types";
import { Action, Failure, useFailure } from "../ui/bits";
import { plural } from "../ui/format";
import { Icon } from "../ui/icons";
import { Shown } from "../ui/loaded";
import { Sheet } from "../ui/sheet";

/** The hub gives a host 20 s to end a command or to answer, and says why if it does not. */
const timeout = 30_000;
const outputEvery = 2000;
/** With more ports than this, the row leaves them to the sheet. */
const portsInRow = 2;

export function Background({ session }: { session: Session }): JSX.Element | null {
  const open = useSignal(false);
  const failure = useFailure();
  const { commands = 0, ports = [] } = session.background ?? {};
  if (!may("operator") || (commands === 0 && !open.value)) return null;
  return (
    <>
      <Failure text={failure.text} />
      <div class="background-row">
        <button type="button" class="button small bare" onClick={() => (open.value = true)}>
          <Icon name="shell" />
          {ports.length === portsInRow ? commands : plural(commands, "command")} running
        </button>
        {ports.length <= portsInRow &&
          ports.map((port) => <Preview key={port} session={session} port={port} failure={failure} />)}
      </div>
      {open.value && <Commands session={session} onClose={() => (open.value = false)} />}
    </>
  );
}

type PreviewProps = { session: Session; port: number; failure: ReturnType<typeof useFailure> };

function Preview({ session, port, failure }: PreviewProps): JSX.Element | null {
  // A browser may refuse a tab that opens too long after the tap. The link is then shown, and takes a second one.
  const blocked = useSignal("");
  const open = async (): Promise<void> => {
    failure.clear();
    const { url } = await write("post", "/sessions/{id}/previews", { path: { id: session.id }, body: { port }, timeout });
    const tab = window.open(url, "_blank");
    if (tab) tab.opener = null;
    else blocked.value = url;
  };
  if (whyClosed(session)) return null;
  return blocked.value ? (
    <a
      class="button small primary"
      href={blocked.value}
      target="_blank"
      rel="noreferrer"
      onClick={() => setTimeout(() => (blocked.value = ""))}
    >
      Open :{port}
    </a>
  ) : (
    <Action class="small" run={open} failed={failure.report}>
      Preview :{port}
    </Action>
  );
}

function Commands({ session, onClose }: { session: Session; onClose: () => void }): JSX.Element {
  const loaded = useLoaded(() => get("/sessions/{id}/background", { path: { id: session.id }, timeout }), [session.id], {
    reasons: [JSON.stringify(session.background)],
  });
  return (
    <Sheet title="In the background" onClose={onClose}>
      <Shown
        loaded={loaded}
        draw={({ items }) =>
          items.length === 0 ? (
            <p class="summary">Nothing runs in the background.</p>
          ) : (
            items.map((command, i) => (
              <Command key={command.id} session={session} command={command} unfolded={i === 0} onStopped={loaded.again} />
            ))
          )
        }
      />
    </Sheet>
  );
}

type CommandProps = { session: Session; command: BackgroundCommand; unfolded: boolean; onStopped: () => Promise<void> };

function Command({ session, command, unfolded, onStopped }: CommandProps): JSX.Element {
  const showsOutput = useSignal(unfolded);
  const failure = useFailure();
  const path = { id: session.id, command: command.id };
  const stop = async (): Promise<void> => {
    failure.clear();
    await write("post", "/sessions/{id}/background/{command}/stop", { path, timeout });
    await onStopped();
  };
  return (
    <article class="background-command" aria-label={command.command}>
      {command.description && command.description !== command.command && <bdi>{command.description}</bdi>}
      <code>{command.command}</code>
      {showsOutput.value && <Output path={path} />}
      <Failure text={failure.text} />
      <div class="background-row">
        <button
          type="button"
          class="button small bare"
          aria-expanded={showsOutput.value}
          onClick={() => (showsOutput.value = !showsOutput.value)}
        >
          {showsOutput.value ? "Hide output" : "Output"}
        </button>
        {command.ports.map((port) => (
          <Preview key={port} session={session} port={port} failure={failure} />
        ))}
        <Action class="small" does={`Stop “${command.command.slice(0, 60)}”`} run={stop} failed={failure.report}>
          Stop
        </Action>
      </div>
    </article>
  );
}

function Output({ path }: { path: { id: string; command: string } }): JSX.Element {
  const loaded = useLoaded(() => get("/sessions/{id}/background/{command}/output", { path, timeout }), [path], {
    every: outputEvery,
  });
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [loaded.value?.text]);
  const onScroll = ({ currentTarget: pre }: TargetedEvent<HTMLPreElement>): void => {
    follows.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 8;
  };

  const output = loaded.value;
  if (!output) return <small>{loaded.error ?? "Loading…"}</small>;
  if (!output.available) return <small>Its output goes to no file, so reins cannot read it.</small>;
  if (!output.text) return <small>It has printed nothing yet.</small>;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a keyboard must reach that
    <pre ref={box} tabIndex={0} onScroll={onScroll}>
      {output.cut && "…\n"}
      {output.text}
    </pre>
  );
}
