// A session's own terminal, live, with the keys that a phone's keyboard lacks.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { may } from "../data/role";
import { isGuestOn } from "../data/sandbox";
import { hosts, sessions } from "../data/store";
import type { Session } from "../data/types";
import { BackToSession, Finding, Heading } from "../session/frame";
import { say } from "../ui/bits";
import { hasKeyboard, now, visible, wide } from "../ui/page";
import { Display } from "./display";
import { Relay } from "./relay";

export function TerminalScreen({ id }: { id: string }): JSX.Element {
  const session = sessions.get(id);
  if (session) return <Live session={session} />;
  return <Finding id={id} route="terminal" title="Terminal" />;
}

const gapShown = 10_000;

function whyNoKeys({ terminal, host, host_name }: Session): string {
  if (!may("operator")) return "You are watching, as a viewer.";
  if (isGuestOn(hosts.get(host))) return `Keys get past any sandbox, so on ${host_name} only an admin may type.`;
  if (terminal?.notify_only) return "This terminal is only watched.";
  return terminal?.keys ? "" : `To type here, add "keys" to host.allow on ${host_name}.`;
}

function Live({ session }: { session: Session }): JSX.Element {
  const box = useRef<HTMLElement>(null);
  const parts = useSignal<{ display: Display; relay: Relay } | undefined>(undefined);
  const zoomed = useSignal(false);
  useEffect(() => {
    if (!box.current) return;
    const display = new Display(box.current, (keys) => relay.type(keys));
    const relay: Relay = new Relay(session.id, display.draw, say);
    parts.value = { display, relay };
    return () => display.close();
  }, []);
  const { display, relay } = parts.value ?? {};
  // Nobody watches a hidden page, so its host may rest.
  useEffect(() => {
    if (visible.value) relay?.open();
    return () => relay?.close();
  }, [relay, visible.value]);
  const noKeys = whyNoKeys(session);
  useEffect(() => display?.set(zoomed.value, !noKeys), [display, zoomed.value, noKeys]);

  const { code, detail } = relay?.state.value ?? { code: "starting", detail: "" };
  const gap = relay && now.value - relay.gapAt.value < gapShown;
  const note = code !== "live" ? detail || "Connecting…" : gap ? "Some output was missed. This is the screen now." : "";
  return (
    <>
      <header class="bar session-bar">
        <div class="column">
          <BackToSession id={session.id} />
          <Heading session={session} />
          {!wide.value && (
            <button type="button" class="button small" onClick={() => (zoomed.value = !zoomed.value)}>
              {zoomed.value ? "Fit" : "Zoom"}
            </button>
          )}
        </div>
      </header>
      <div class="stage" data-state={code}>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
        <section class="pane" aria-label="Terminal" tabIndex={0} ref={box} />
        <p role="status">{note}</p>
      </div>
      {session.terminal?.pane && (
        <footer class="column dock terminal-dock">
          {noKeys ? <p class="watching">{noKeys}</p> : <KeyBar display={code === "live" ? display : undefined} />}
        </footer>
      )}
    </>
  );
}

const keys: [shown: string, name: string, sent: string][] = [
  ["Esc", "Esc", "\x1b"],
  ["Tab", "Tab", "\t"],
  ["⇧Tab", "Shift-Tab", "\x1b[Z"],
  ["↑", "Up", "A"],
  ["⌫", "Backspace", "\x7f"],
  ["Ctrl-C", "Ctrl-C", "\x03"],
  ["Space", "Space", " "],
  ["←", "Left", "D"],
  ["↓", "Down", "B"],
  ["→", "Right", "C"],
  ["Enter", "Enter", "\r"],
];

function KeyBar({ display }: { display?: Display }): JSX.Element {
  // A button that took the focus would close the phone's keyboard.
  const key = (shown: string, name: string, press: () => void): JSX.Element => (
    <button type="button" class="button" aria-label={name} onMouseDown={(event) => event.preventDefault()} onClick={press}>
      {shown}
    </button>
  );
  const buttons = keys.map(([shown, name, sent]) => key(shown, name, () => display?.press(sent)));
  return (
    <>
      <fieldset class="keybar" aria-label="Keys" disabled={!display}>
        {buttons.slice(0, 6)}
        {key("Type", "Type", () => display?.focus())}
        {buttons.slice(6)}
      </fieldset>
      <p class="keybar-note">Keys get round the gate, and are audited.{hasKeyboard() && " Shift-Esc leaves the terminal."}</p>
    </>
  );
}
