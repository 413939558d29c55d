// The page around the app: its size, its theme and its clock.
import { effect, signal } from "@preact/signals";
import { saved } from "../data/saved";
import { themeKey } from "../data/signin";

const wideQuery = matchMedia("(min-width: 900px)");
export const wide = signal(wideQuery.matches);
wideQuery.onchange = ({ matches }) => {
  wide.value = matches;
};

export const hasKeyboard = (): boolean => matchMedia("(pointer: fine)").matches;

export const now = signal(Date.now());
setInterval(() => {
  if (!document.hidden) now.value = Date.now();
}, 1000);

export const visible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => {
  now.value = Date.now();
  visible.value = !document.hidden;
});

export const theme = saved(themeKey, "system");

export function applyTheme(): void {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const apply = (): void => {
    document.documentElement.dataset.theme = theme.value === "system" ? (dark.matches ? "dark" : "light") : theme.value;
  };
  dark.onchange = apply;
  effect(apply);
}

/** On iOS the keyboard covers the page and does not shrink it, so the app follows the part that is visible. */
export function fitViewport(): void {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const fit = (): void => {
    if (viewport.scale > 1.01) return; // a pinch zoom
    const root = document.documentElement;
    root.style.setProperty("--height", `${viewport.height}px`);
    root.style.setProperty("--top", `${viewport.offsetTop}px`);
    root.toggleAttribute("data-short", viewport.height < 520);
  };
  viewport.addEventListener("resize", fit);
  viewport.addEventListener("scroll", fit);
  fit();
}
