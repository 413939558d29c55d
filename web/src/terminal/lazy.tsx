// The terminal's screen is larger than all the rest of the app, so it is fetched when it is first opened.
import type { JSX } from "preact";
import { useLoaded } from "../data/loader";
import { Empty, Screen } from "../ui/bits";

export function LazyTerminal({ id }: { id: string }): JSX.Element {
  const { value: code, error } = useLoaded(() => import("./screen"), [], { constant: true });
  if (code) return <code.TerminalScreen id={id} />;
  return (
    <Screen title="Terminal">
      {error ? (
        // A browser may remember that the fetch failed, and a hub that was upgraded has the code under another name.
        <Empty icon="alert" title="The terminal could not be loaded">
          <button type="button" class="button" onClick={() => location.reload()}>
            Reload
          </button>
        </Empty>
      ) : (
        "Loading…"
      )}
    </Screen>
  );
}
