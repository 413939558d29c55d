// Turning this device's push on and off.
import type { JSX } from "preact";
import { attempt } from "../data/deeds";
import { write } from "../data/http";
import { useLoaded } from "../data/loader";
import { canPush, pushSettings, subscribe, unsubscribe } from "../data/push";
import { info } from "../data/store";
import { Action, Failure, say, useFailure } from "../ui/bits";
import { Missing } from "../ui/loaded";
import { testPatience } from "./targets";

const occasions = { ask: "Approvals and questions", failed: "Failures", finished: "Finished turns" };

export function Notifications(): JSX.Element {
  const current = useLoaded(async () => (canPush ? pushSettings() : null), []);
  const failure = useFailure();

  if (!canPush) {
    return (
      <p class="panel">
        {isSecureContext
          ? "This browser has no push. On an iPhone, add reins to the Home Screen first, and open it from there."
          : "Push needs HTTPS. Reach the hub by an https address, or set up ntfy in its config.toml."}
      </p>
    );
  }

  if (current.value === undefined) return <Missing loaded={current} />;

  async function change(on: string[]): Promise<void> {
    try {
      if (on.length === 0) current.set(await unsubscribe().then(() => null));
      else if ((await Notification.requestPermission()) === "granted") {
        current.set(await subscribe(info.value?.push_key ?? "", on, !current.value));
      } else failure.report("Notifications are blocked. Allow them in the browser's settings for this site.");
    } catch (error) {
      if (!(error instanceof DOMException) || error.name === "TimeoutError") throw error;
      failure.report(`The browser could not subscribe: ${error.message}`);
    }
  }
  function choose(on: string[]): Promise<unknown> {
    failure.clear();
    return attempt("Change this device's notifications", () => change(on), failure.report);
  }
  async function test(): Promise<void> {
    failure.clear();
    // The service may say that the subscription has ended.
    await write("post", "/push/test", { timeout: testPatience }).finally(current.again);
    say("A test is on its way.");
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
      <Failure text={failure.text} />
      <div class="buttons">
        {current.value ? (
          <>
            <Action run={() => choose([])}>Turn off</Action>
            <Action does="Send a test notification" failed={failure.report} run={test}>
              Send a test
            </Action>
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
