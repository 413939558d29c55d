import type { ComponentChild, JSX } from "preact";
import type { Loaded } from "../data/loader";
import { live } from "../data/store";
import { Action, Empty } from "./bits";

type Props<T> = { loaded: Loaded<T>; draw: (value: T) => ComponentChild; waiting?: string };

/** What was loaded, the wait for it, or why there is nothing. */
export function Shown<T>({ loaded, draw, waiting }: Props<T>): JSX.Element {
  if (loaded.value === undefined) return <Missing loaded={loaded} waiting={waiting} />;
  return (
    <>
      {/* Without a link, the title bar says so. */}
      {loaded.error && live.value && <p class="remark bad">This may be out of date. {loaded.error}</p>}
      {draw(loaded.value)}
    </>
  );
}

type MissingProps = { loaded: Omit<Loaded<unknown>, "set">; waiting?: string };

export function Missing({ loaded, waiting = "Loading…" }: MissingProps): JSX.Element {
  if (!loaded.error) return <p class="summary asking">{waiting}</p>;
  if (!loaded.refused) {
    return (
      <Empty icon="clock" title="Trying again…">
        {loaded.error}
      </Empty>
    );
  }
  return (
    <Empty icon="alert" title="This cannot be shown">
      {loaded.error}
      <Action run={loaded.again}>Try again</Action>
    </Empty>
  );
}
