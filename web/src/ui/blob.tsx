// Images and downloads. A plain link to the hub would lack the page's key, so the page fetches each itself.
import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { getBlob } from "../data/http";
import { useLoaded } from "../data/loader";

/** A blob's address within this page, once it has come. */
export function useBlobURL(id: string | undefined): string | undefined {
  const blob = useLoaded(async () => (id ? getBlob(id) : undefined), [id], { constant: true }).value;
  const url = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(url ?? ""), [url]);
  return url;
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
