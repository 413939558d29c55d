// Values that outlive the page, but not its sign-in: drafts, half-filled forms and what has not been sent.
import { type Signal, signal } from "@preact/signals";
import { current, hubPrefix, signedOut, themeKey } from "./signin";

const prefix = `${hubPrefix}${current?.id} `;
const storageKey = (key: string): string => (key === themeKey ? hubPrefix : prefix) + key;

export function load<T>(key: string): T | undefined {
  try {
    return JSON.parse(localStorage.getItem(storageKey(key)) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** Storage may be full or forbidden. The value then lasts as long as the page. */
export function save(key: string, value: unknown): void {
  if (signedOut.peek()) return;
  try {
    if (value === undefined) localStorage.removeItem(storageKey(key));
    else localStorage.setItem(storageKey(key), JSON.stringify(value));
  } catch {}
}

export function savedKeys(start: string): string[] {
  try {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(prefix + start))
      .map((key) => key.slice(prefix.length));
  } catch {
    return [];
  }
}

const signals = new Map<string, Signal<unknown>>();
const refreshes = new Map<string, () => void>();

/** The one signal for a key. While it holds the initial value, nothing is stored. */
export function saved<T>(key: string, initial: T): Signal<T> {
  if (!signals.has(key)) {
    let stored = load<T>(key) ?? initial;
    const kept = signal(stored);
    signals.set(key, kept);
    refreshes.set(storageKey(key), () => {
      stored = load<T>(key) ?? initial;
      kept.value = stored;
    });
    kept.subscribe((value) => {
      if (value !== stored) save(key, JSON.stringify(value) === JSON.stringify(initial) ? undefined : value);
      stored = value;
    });
  }
  return signals.get(key) as Signal<T>;
}

// Another tab may send or change a draft.
addEventListener("storage", ({ key }) => {
  if (key) refreshes.get(key)?.();
});

/** Tells of each key with that start that another tab has written or removed. */
export function onSavedElsewhere(start: string, changed: (key: string) => void): void {
  addEventListener("storage", ({ key }) => {
    if (key?.startsWith(prefix + start)) changed(key.slice(prefix.length));
  });
}

export function forget(start: string): void {
  for (const key of savedKeys(start)) save(key, undefined);
}
