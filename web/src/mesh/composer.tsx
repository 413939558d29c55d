// A person's message to a member, a channel or a role.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { attempt } from "../data/deeds";
import { write } from "../data/http";
import { postOnce } from "../data/once";
import { saved } from "../data/saved";
import { Failure, useFailure } from "../ui/bits";
import { TextBox } from "../ui/field";
import { Icon } from "../ui/icons";

type Props = { space: string; targets: string[]; usual: string; onSent: () => void };

export function MeshComposer({ space, targets, usual, onSent }: Props): JSX.Element {
  const typed = saved(`draft mesh to ${space}`, "");
  const text = saved(`draft mesh text ${space}`, "");
  const busy = useSignal(false);
  const failure = useFailure();
  // Choosing a channel addresses a new message to it, but never one that is begun.
  useEffect(() => {
    if (usual && !text.value) typed.value = usual;
  }, [usual]);
  const to = typed.value;
  const ready = Boolean(to.trim() && text.value.trim());

  async function send(): Promise<void> {
    if (busy.value || !ready) return;
    const message = { space, to: to.trim(), text: text.value };
    const post = async (): Promise<void> => {
      await postOnce(`mesh in doubt ${space}`, message, (key) => write("post", "/mesh/messages", { body: message, key }));
      if (text.value.startsWith(message.text)) text.value = text.value.slice(message.text.length);
      onSent();
    };
    busy.value = true;
    failure.clear();
    await attempt(`Message to ${message.to}, whose text is kept under Mesh`, post, failure.report);
    busy.value = false;
  }

  return (
    <div class="starter mesh-composer">
      <Failure text={failure.text} />
      <div class="composer">
        <TextBox label="Message" value={text.value} onInput={(value) => (text.value = value)} onEnter={send} />
        <div class="composer-tools">
          <label>
            To
            <input
              list="mesh-targets"
              placeholder="name, #channel or @role"
              maxLength={200}
              autocapitalize="off"
              autocorrect="off"
              spellcheck={false}
              value={to}
              onInput={(event) => (typed.value = event.currentTarget.value)}
            />
          </label>
          <datalist id="mesh-targets">
            {targets.map((target) => (
              <option key={target} value={target} />
            ))}
          </datalist>
          <button
            type="button"
            class="button primary square"
            aria-label="Send"
            aria-busy={busy.value}
            disabled={!ready}
            onMouseDown={(event) => event.preventDefault()}
            onClick={send}
          >
            <Icon name="send" />
          </button>
        </div>
      </div>
    </div>
  );
}
