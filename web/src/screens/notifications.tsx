// Turning this device's push on and off.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { explain, write } from "../data/http";
import { canPush, pushSettings, subscribe, unsubscribe } from "../data/push";
import { info } from "../data/store";
import type { PushSettings } from "../data/types";
import { Action, Failure, say } from "../ui/bits";

const occasions = { ask: "Approvals and questions", failed: "Failures", finished: "Finished turns" };

export function Notifications(): JSX.Element {
  const current = useSignal<PushSettings | undefined>(undefined);
  const trouble = useSignal("");
  useEffect(() => {
    if (!canPush) return;
    pushSettings().then(
      (settings) => (current.value = settings),
      (error: unknown) => (trouble.value = explain(error)),
    );
  }, []);

  if (!canPush) {
    return (
      <p class="panel">
        {isSecureContext
          ? "This browser has no push. On an iPhone, add reins to the Home Screen first, and open it from there."
          : "Push needs HTTPS. Reach the hub by an https address, or set up ntfy in its config.toml."}
      </p>
    );
  }

  async function choose(on: string[]): Promise<void> {
    trouble.value = "";
    try {
      if (on.length === 0) current.value = await unsubscribe().then(() => undefined);
      else if ((await Notification.requestPermission()) === "granted") {
        current.value = await subscribe(info.value?.push_key ?? "", on, !current.value);
      } else trouble.value = "Notifications are blocked. Allow them in the browser's settings for this site.";
    } catch (error) {
      const browsers = error instanceof DOMException && error.name !== "TimeoutError";
      trouble.value = browsers ? `The browser could not subscribe: ${error.message}` : explain(error);
    }
  }

  const on: string[] = current.value?.on ?? [];
  return (
    <div class="panel">
      {current.value ? (
        Object.entries(occasions).map(([kind, label]) => (
          <label key={kind} class="check">
            <input
              type="checkbox"
              checked={on.includes(kind)}
              onChange={() => choose(on.includes(kind) ? on.filter((other) => other !== kind) : [...on, kind])}
            />
            {label}
          </label>
        ))
      ) : (
        <p>Hear of approvals, failures and finished turns while reins is closed.</p>
      )}
      <Failure text={trouble.value} />
      <div class="buttons">
        {current.value ? (
          <>
            <Action run={() => choose([])}>Turn off</Action>
            <Action run={() => write("POST", "push/test").then(() => say("A test is on its way."))}>Send a test</Action>
          </>
        ) : (
          <Action class="primary" run={() => choose(Object.keys(occasions))}>
            Notify this device
          </Action>
        )}
      </div>
    </div>
  );
}
