// A message that is being written, with its attachments. It outlives the page.
import { effect, type Signal } from "@preact/signals";
import type { JSX } from "preact";
import { type Deed, deeds, discard, keep, mark } from "../data/deeds";
import { explain, getBlob, upload } from "../data/http";
import { persist } from "../data/retry";
import { saved } from "../data/saved";
import type { Attachment, Capabilities } from "../data/types";
import { can } from "../ui/agent";
import { Action } from "../ui/bits";
import { saveAs, useBlobURL } from "../ui/blob";
import { Revealed } from "../ui/code";
import { size } from "../ui/format";
import { Icon } from "../ui/icons";

const mostBytes = 20 << 20;

type Content = { text: string; attachments: Attachment[]; literal?: boolean };

type Upload = Deed & { kind: "upload" };

export type Draft = Content & {
  /** The files that are still on their way, from any tab. Nothing is sent before they are there. */
  uploads: Upload[];
  /** The kinds of file that the agent takes, in words. */
  takes: string;
  write: (text: string) => void;
  attach: (files: File[]) => void;
  detach: (attachment: Attachment) => void;
  /** Takes out what it held when it was drawn. What has been added since stays. */
  clear: () => void;
};

const contentOf = (key: string): Signal<Content> => saved<Content>(`draft ${key}`, { text: "", attachments: [] });

/** Puts a message that could not be sent back in front of what is there. */
export function restoreDraft(key: string, { text, attachments = [], literal }: Partial<Content>): void {
  const content = contentOf(key);
  content.value = {
    literal: literal || content.value.literal,
    text: [text, content.value.text].filter(Boolean).join("\n\n"),
    attachments: [...attachments, ...content.value.attachments],
  };
}

function takes(agent?: Capabilities): string {
  const kinds = [can(agent, "images") && "images", can(agent, "pdfs") && "PDFs"].filter(Boolean).join(", ");
  return kinds ? `${kinds} or text` : "text";
}

function whyNotTaken(type = "", agent?: Capabilities): string | undefined {
  if (type === "application/octet-stream") return "It is not a PNG, JPEG, GIF or WebP image, a PDF or text.";
  if (type.startsWith("image/") && !can(agent, "images")) return `${agent?.title} takes no images, only ${takes(agent)}.`;
  if (type === "application/pdf" && !can(agent, "pdfs")) return `${agent?.title} takes no PDFs, only ${takes(agent)}.`;
  return undefined;
}

/** It goes on when its screen is left, and through an outage, until the person removes it. */
async function attach(key: string, file: File, agent?: Capabilities): Promise<void> {
  const name = file.name.slice(-255);
  const deed = keep(`Attach ${name}`, { kind: "upload", target: key, name });
  if (file.size > mostBytes) return mark(deed, { refused: `It has ${size(file.size)}, and the limit is ${size(mostBytes)}.` });
  const removed = new AbortController();
  const unwatch = effect(() => {
    if (!deeds.value.some((other) => other.key === deed.key)) removed.abort();
  });
  try {
    const stuck = (): void => mark(deed, { stuck: true });
    const { id, media_type } = await persist(() => upload(file, removed.signal), removed.signal, stuck);
    const refused = whyNotTaken(media_type, agent);
    if (refused) return mark(deed, { refused });
    const content = contentOf(key);
    content.value = { ...content.value, attachments: [...content.value.attachments, { name, blob: id, media_type }] };
    discard(deed);
  } catch (error) {
    mark(deed, { refused: explain(error) });
  } finally {
    unwatch();
  }
}

export function useDraft(key: string, agent?: Capabilities): Draft {
  const content = contentOf(key);
  const drawn = content.value;
  const change = (part: Partial<Content>): void => {
    content.value = { ...content.value, ...part };
  };
  const clear = (): void => {
    const { text, attachments } = content.value;
    content.value = {
      text: text.startsWith(drawn.text) ? text.slice(drawn.text.length) : text,
      attachments: attachments.filter((file) => !drawn.attachments.some((sent) => sent.blob === file.blob)),
    };
  };
  return {
    ...drawn,
    uploads: deeds.value.filter((deed): deed is Upload => deed.kind === "upload" && deed.target === key && !deed.refused),
    takes: takes(agent),
    write: (text) => change({ text, literal: text ? content.value.literal : undefined }),
    attach: (files) => {
      for (const file of files) void attach(key, file, agent);
    },
    detach: (gone) => change({ attachments: content.value.attachments.filter((a) => a !== gone) }),
    clear,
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
  if (draft.attachments.length + draft.uploads.length === 0) return null;
  return (
    <ul class="files">
      {draft.attachments.map((file) => (
        <FileChip file={file}>
          <button type="button" class="button bare" aria-label={`Remove ${file.name}`} onClick={() => draft.detach(file)}>
            <Icon name="close" />
          </button>
        </FileChip>
      ))}
      {draft.uploads.map((file) => (
        <li key={file.key} class="file uploading">
          {file.stuck ? "Waiting to upload" : "Uploading"}
          <bdi>
            <Revealed text={file.name} />
          </bdi>
          <button type="button" class="button bare" aria-label={`Stop uploading ${file.name}`} onClick={() => discard(file)}>
            <Icon name="close" />
          </button>
        </li>
      ))}
    </ul>
  );
}
