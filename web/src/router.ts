// Routes live in the URL's fragment, so the hub serves one page under any base path.
import { signal } from "@preact/signals";

function parse(): string[] {
  try {
    return location.hash.replace(/^#\/?/, "").split("/").map(decodeURIComponent);
  } catch {
    return [""];
  }
}

/** The parts of the route: ["s", id] for #/s/id. */
export const route = signal(parse());

addEventListener("hashchange", () => {
  route.value = parse();
});

export const link = (...parts: (string | number)[]): string => `#/${parts.map(encodeURIComponent).join("/")}`;

export function go(...parts: string[]): void {
  location.hash = link(...parts);
}

/** Leaves no entry in the history. It yields to a link that has been followed, of which the browser has yet to tell. */
export function replace(...parts: string[]): void {
  if (link(...parse()) !== link(...route.peek())) return;
  history.replaceState(null, "", link(...parts));
  route.value = parse();
}
