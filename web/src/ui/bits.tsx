// Small parts that every screen uses.
import { signal, useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { attempt, type Report } from "../data/deeds";
import { explain } from "../data/http";
import { hosts, mixedAgents, time } from "../data/store";
import type { Session } from "../data/types";
import { baseName, duration, statusOf } from "./format";
import { Freshness, OfflineBanner } from "./freshness";
import { Icon, type IconName } from "./icons";
import { now, wide } from "./page";

type Children = { children?: ComponentChildren };

/** A screen with a title bar and one column that scrolls. */
export function Screen({ title, tools, children }: Children & { title: string; tools?: ComponentChildren }): JSX.Element {
  return (
    <>
      <header class="bar">
        <div class="column">
          <h1>{title}</h1>
          {tools}
          {!wide.value && <Freshness />}
        </div>
        <OfflineBanner />
      </header>
      <div class="scroll">
        <div class="column">{children}</div>
      </div>
    </>
  );
}

export function Section({ title, tools, children }: Children & { title: string; tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="group" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children }: Children & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Failure({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="bad" role="alert">
      {text}
    </p>
  ) : null;
}

/** A place for a `Failure`, beside the controls that may cause one. */
export function useFailure(): { text: string; report: Report; clear: () => void } {
  const text = useSignal("");
  const shown = useRef(true);
  useLayoutEffect(
    () => () => {
      shown.current = false;
    },
    [],
  );
  const report: Report = (why) => {
    text.value = why;
    return shown.current;
  };
  return { text: text.value, report, clear: () => void report("") };
}

export function Ago({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {duration(now.value - time(at))}
    </time>
  );
}

export function StatusDot({ session }: { session: Session }): JSX.Element {
  return <span class={`dot ${session.status}`} role="img" aria-label={statusOf(session)} />;
}

/** Folder, branch and machine, after its name in the mesh, and the agent if several are in use. */
export function Place({ session }: { session: Session }): JSX.Element {
  const host = hosts.get(session.host);
  return (
    <span class="place">
      {host && !host.online && <span class="bad">offline · </span>}
      {session.mesh && (
        <>
          <Icon name="mesh" />
          <bdi class="agent">{session.mesh.role ? `${session.mesh.name} @${session.mesh.role}` : session.mesh.name}</bdi>
          {" · "}
        </>
      )}
      {session.sandboxed && (
        <>
          <Icon name="sandbox" />
          {"sandboxed · "}
        </>
      )}
      {session.terminal && (
        <>
          <Icon name="terminal" />
          {"terminal · "}
        </>
      )}
      {mixedAgents.value && (
        <>
          <bdi class="agent">{session.agent}</bdi>
          {" · "}
        </>
      )}
      <bdi>{baseName(session.worktree_of ?? session.cwd)}</bdi>
      {session.branch && (
        <>
          {" / "}
          <bdi>{session.branch}</bdi>
        </>
      )}
      {" · "}
      <bdi>{host?.name ?? session.host_name}</bdi>
    </span>
  );
}

type ChoiceProps = {
  legend: string;
  value: string;
  options: [value: string, label: ComponentChildren][];
  onChange: (value: string) => void;
  compact?: boolean;
  /** The values that are shown, and cannot be chosen. */
  disabled?: string[];
};

/** One of a few, each a tap away. */
export function Choice({ legend, value, options, onChange, compact, disabled, children }: ChoiceProps & Children): JSX.Element {
  const name = useId();
  return (
    <fieldset class={compact ? "choice compact" : "choice"}>
      <legend class={compact ? "unseen" : undefined}>{legend}</legend>
      <div class="chips">
        {options.map(([option, label]) => (
          <label key={option} class="chip">
            <input
              type="radio"
              name={name}
              checked={option === value}
              disabled={disabled?.includes(option)}
              onChange={() => onChange(option)}
            />
            {label}
          </label>
        ))}
      </div>
      {children}
    </fieldset>
  );
}

const toast = signal("");
let toastTimer = 0;

export function say(message: string): void {
  toast.value = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.value = ""), 3000 + 50 * message.length);
}

export function Toast(): JSX.Element {
  return <output class="toast">{toast.value}</output>;
}

type ActionProps = Children & {
  run: () => Promise<unknown>;
  /** Names what it changes, if it changes anything. A failure is then kept until the person has seen it. */
  does?: string;
  failed?: Report;
  class?: string;
  label?: string;
};

/** A button that makes a request: once at a time, and never failing in silence. */
export function Action({ run, does, failed, class: kind = "", label, children }: ActionProps): JSX.Element {
  const busy = useSignal(false);
  const click = async (): Promise<void> => {
    if (busy.value) return;
    busy.value = true;
    if (does) await attempt(does, run, failed);
    else await run().catch((error: unknown) => (failed ?? say)(explain(error)));
    busy.value = false;
  };
  return (
    <button type="button" class={`button ${kind}`} aria-label={label} title={label} aria-busy={busy.value} onClick={click}>
      {children}
    </button>
  );
}

export function CopyButton({ text }: { text: string }): JSX.Element | null {
  if (!navigator.clipboard) return null;
  return (
    <Action class="bare copy" label="Copy" run={() => navigator.clipboard.writeText(text).then(() => say("Copied."))}>
      <Icon name="copy" />
    </Action>
  );
}
