// A message that is being written, with its attachments. It outlives the page.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { explain, getBlob, upload } from "../data/http";
import { saved } from "../data/saved";
import type { Attachment, Capabilities } from "../data/types";
import { can } from "../ui/agent";
import { Action, say } from "../ui/bits";
import { saveAs, useBlobURL } from "../ui/blob";
import { Revealed } from "../ui/code";
import { size } from "../ui/format";
import { Icon } from "../ui/icons";

const mostBytes = 20 << 20;

type Content = { text: string; attachments: Attachment[]; literal?: boolean };

export type Draft = Content & {
  uploading: number;
  /** The kinds of file that the agent takes, in words. */
  takes: string;
  write: (text: string) => void;
  attach: (files: File[]) => void;
  detach: (attachment: Attachment) => void;
  /** Puts a message that could not be sent back in front of what is there. */
  restore: (content: Partial<Content>) => void;
  clear: () => void;
};

export function useDraft(key: string, agent?: Capabilities): Draft {
  const content = saved<Content>(`draft ${key}`, { text: "", attachments: [] });
  const uploading = useSignal(0);
  const change = (part: Partial<Content>): void => {
    content.value = { ...content.value, ...part };
  };

  const kinds = [can(agent, "images") && "images", can(agent, "pdfs") && "PDFs"].filter(Boolean).join(", ");
  const takes = kinds ? `${kinds} or text` : "text";

  async function attach(file: File): Promise<void> {
    if (file.size > mostBytes) return say(`${file.name} has ${size(file.size)}, and the limit is ${size(mostBytes)}.`);
    uploading.value++;
    try {
      const { id, media_type } = await upload(file);
      if (media_type === "application/octet-stream") say(`${file.name} is not a PNG, JPEG, GIF or WebP image, a PDF or text.`);
      else if (media_type?.startsWith("image/") && !can(agent, "images")) say(`${agent?.title} takes no images, only ${takes}.`);
      else if (media_type === "application/pdf" && !can(agent, "pdfs")) say(`${agent?.title} takes no PDFs, only ${takes}.`);
      else change({ attachments: [...content.value.attachments, { name: file.name.slice(-255), blob: id, media_type }] });
    } catch (error) {
      say(`${file.name} was not attached. ${explain(error)}`);
    }
    uploading.value--;
  }

  return {
    ...content.value,
    uploading: uploading.value,
    takes,
    write: (text) => change({ text, literal: text ? content.value.literal : undefined }),
    attach: (files) => files.forEach(attach),
    detach: (gone) => change({ attachments: content.value.attachments.filter((a) => a !== gone) }),
    restore: ({ text, attachments = [], literal }) =>
      change({
        literal: literal || content.value.literal,
        text: [text, content.value.text].filter(Boolean).join("\n\n"),
        attachments: [...attachments, ...content.value.attachments],
      }),
    clear: () => change({ text: "", attachments: [], literal: undefined }),
  };
}

export function AttachButton({ draft }: { draft: Draft }): JSX.Element {
  return (
    <label class="button bare square" title={`Attach ${draft.takes}`}>
      <Icon name="clip" />
      <input
        type="file"
        class="unseen"
        aria-label="Attach files"
        multiple
        onChange={({ currentTarget: input }) => {
          draft.attach([...(input.files ?? [])]);
          input.value = "";
        }}
      />
    </label>
  );
}

export function FileChip({ file, children }: { file: Attachment; children?: JSX.Element }): JSX.Element {
  const image = useBlobURL(file.media_type?.startsWith("image/") ? file.blob : undefined);
  const name = (
    <bdi>
      <Revealed text={file.name} />
    </bdi>
  );
  return (
    <li class="file">
      {image ? (
        <a href={image} target="_blank" rel="noreferrer">
          <img src={image} alt="" />
          {name}
        </a>
      ) : (
        <Action class="bare download" run={async () => saveAs(file.name, await getBlob(file.blob))}>
          <Icon name="read" />
          {name}
        </Action>
      )}
      {children}
    </li>
  );
}

export function Attached({ draft }: { draft: Draft }): JSX.Element | null {
  if (draft.attachments.length + draft.uploading === 0) return null;
  return (
    <ul class="files">
      {draft.attachments.map((file) => (
        <FileChip file={file}>
          <button type="button" class="button bare" aria-label={`Remove ${file.name}`} onClick={() => draft.detach(file)}>
            <Icon name="close" />
          </button>
        </FileChip>
      ))}
      {draft.uploading > 0 && <li class="file uploading">Uploading…</li>}
    </ul>
  );
}
