import type { JSX } from "preact";
import { outbox } from "../data/outbox";
import { loaded } from "../data/store";
import { Empty } from "./bits";
import { lost } from "./freshness";

/** In place of a screen that was opened while the hub is away, and so has nothing to show. */
export function Unreached(): JSX.Element | null {
  if (loaded.value || !lost.value) return null;
  const unsent = outbox.value.filter((item) => !item.refused && item.kind !== "rename").length;
  return (
    <Empty icon="clock" title="Waiting for the hub">
      {unsent === 0 && "Your drafts are kept on this device."}
      {unsent === 1 && "1 unsent answer or message is kept, and goes once the hub is back."}
      {unsent > 1 && `${unsent} unsent answers or messages are kept, and go once the hub is back.`}
    </Empty>
  );
}
