// Images and downloads. A plain link to the hub would lack the page's key, so the page fetches each itself.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { getBlob } from "../data/http";
import { live } from "../data/store";

/** A blob's address within this page, once it has come. After a failure it is asked for again when the hub is back. */
export function useBlobURL(id: string | undefined): string | undefined {
  const url = useSignal<string | undefined>(undefined);
  const retries = useSignal(0);
  useEffect(() => {
    if (!id) return;
    let stop: (() => void) | undefined;
    let wanted = true;
    getBlob(id).then(
      (blob) => {
        if (wanted) url.value = URL.createObjectURL(blob);
      },
      () => {
        let wasLive = live.peek();
        if (!wanted) return;
        stop = live.subscribe((isLive) => {
          if (isLive && !wasLive) retries.value = retries.peek() + 1;
          wasLive = isLive;
        });
      },
    );
    return () => {
      wanted = false;
      stop?.();
      URL.revokeObjectURL(url.peek() ?? "");
      url.value = undefined;
    };
  }, [id, retries.value]);
  return url.value;
}

export function Picture({ id, alt }: { id: string; alt: string }): JSX.Element | null {
  const url = useBlobURL(id);
  if (!url) return null;
  return (
    <a class="picture" href={url} target="_blank" rel="noreferrer">
      <img src={url} alt={alt} />
    </a>
  );
}

export function saveAs(name: string, blob: Blob): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
