import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { post } from "../data/outbox";
import { control, isInTurn } from "../data/store";
import type { NewPrompt, Session } from "../data/types";
import { can } from "../ui/agent";
import { Action, Choice } from "../ui/bits";
import { TextBox } from "../ui/field";
import { named } from "../ui/format";
import { Icon } from "../ui/icons";
import { AttachButton, Attached, useDraft } from "./draft";

type Delivery = NonNullable<NewPrompt["delivery"]>;

const deliveries: [Delivery, string][] = [
  ["queue", "Queue"],
  ["steer", "Steer"],
  ["interrupt", "Interrupt"],
];

const hints: Record<Delivery, string> = {
  queue: "Message, for after this turn",
  steer: "Message, read at the next tool call",
  interrupt: "Message, ending this turn",
};

export function Composer({ session, onSend }: { session: Session; onSend: () => void }): JSX.Element {
  const draft = useDraft(session.id, session.capabilities);
  const chosen = useSignal<Delivery>("queue");
  const busy = isInTurn(session);
  const delivery = busy ? chosen.value : "queue";
  const remembers = can(session.capabilities, "resume");
  const ended = remembers ? "Message, to resume the session" : "Message, to start the agent afresh";
  const ready = draft.uploads.length === 0 && (draft.text.trim() !== "" || draft.attachments.length > 0);

  const send = (): void => {
    if (!ready) return;
    const body = { text: draft.text, attachments: draft.attachments, literal: draft.literal, delivery };
    post(`Message to ${named(session)}`, { kind: "prompt", target: session.id, body, after: session.last_seq });
    draft.clear();
    chosen.value = "queue"; // interrupting is chosen each time
    onSend();
  };

  return (
    <div class="composer">
      <Attached draft={draft} />
      <TextBox
        label="Message"
        placeholder={busy ? hints[delivery] : session.state === "ended" ? ended : "Message"}
        value={draft.text}
        onInput={draft.write}
        onEnter={send}
        onFiles={draft.attach}
      />
      <div class="composer-tools">
        {!session.terminal?.typed && <AttachButton draft={draft} />}
        {busy && (
          <>
            <Choice
              legend="Delivery"
              compact
              value={delivery}
              onChange={(value) => (chosen.value = value as Delivery)}
              options={deliveries.filter(([kind]) => kind !== "steer" || can(session.capabilities, "steer"))}
            />
            <Action
              class="square cancel"
              label="Cancel the turn"
              does={`Cancel the turn of ${named(session)}`}
              run={() => control(session.id, "cancel")}
            >
              <Icon name="stop" />
            </Action>
          </>
        )}
        {/* Keeping the focus in the box keeps a phone's keyboard, and so the button, where it is. */}
        <button
          type="button"
          class="button primary square"
          aria-label="Send"
          disabled={!ready}
          onMouseDown={(event) => event.preventDefault()}
          onClick={send}
        >
          <Icon name="send" />
        </button>
      </div>
    </div>
  );
}
