import type { JSX } from "preact";

const paths = {
  again: "M19.5 13a7.5 7.5 0 1 1-2.2-6.3L20 9.5M20 4.5v5h-5",
  agent: "M6 4v8a4 4 0 0 0 4 4h9M15 12l4 4-4 4",
  alert: "M12 4 3 20h18zM12 10v4M12 17v.1",
  back: "M15 5l-7 7 7 7",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9 6l6 6-6 6",
  clip: "M9 9v6a3 3 0 0 0 6 0V7a4.5 4.5 0 0 0-9 0v8a6 6 0 0 0 12 0V9",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7.5V12l3 2",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  diff: "M6 3h8l4 4v14H6zM9.5 10.5h5M12 8v5M9.5 16.5h5",
  down: "M12 5v14M6 13l6 6 6-6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  fetch: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18",
  folder: "M3 6h6l2 2.5h10V19H3z",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  list: "M9 6h11M9 12h11M9 18h11M4.5 6v.1M4.5 12v.1M4.5 18v.1",
  merge: "M7 4v16M7 7c0 5 4 6 11 6M15 10l3 3-3 3",
  mesh: "M12 3a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM5 15a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM19 15a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM10.7 7.8l-4.4 7.4M13.3 7.8l4.4 7.4M7.5 17.5h9",
  more: "M5 11.5v1M12 11.5v1M19 11.5v1",
  other: "M4 8l8-4.5L20 8v8l-8 4.5L4 16zM4 8l8 4.5L20 8M12 12.5v8",
  plus: "M12 5v14M5 12h14",
  question: "M4 5h16v11h-9l-4 4v-4H4z",
  read: "M6 3h8l4 4v14H6zM14 3v4h4M9.5 12h5M9.5 16h5",
  sandbox: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l7 3v5c0 5-3 8-7 10-4-2-7-5-7-10V6z",
  shell: "M5 7l5 5-5 5M13 17h6",
  sliders: "M4 8h9M17 8h3M4 16h3M11 16h9M15 5.5v5M9 13.5v5",
  stop: "M7 7h10v10H7z",
  terminal: "M3 5h18v14H3zM7 9.5l3 2.5-3 2.5M12.5 15H17",
  think: "M12 3l2 7 7 2-7 2-2 7-2-7-7-2 7-2z",
  undo: "M9 14L4 9l5-5M4 9h10.5a5.5 5.5 0 0 1 0 11H10",
};

export type IconName = keyof typeof paths;

/** The icon for a kind of tool, which may be one that we do not know. */
export const iconFor = (kind: string | undefined): IconName =>
  kind === "network" ? "fetch" : kind && Object.hasOwn(paths, kind) ? (kind as IconName) : "other";

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
