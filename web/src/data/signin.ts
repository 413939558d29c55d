// This browser's sign-in. A page belongs to the one that it was loaded under, and so does all that it stores.
import { signal } from "@preact/signals";

/** The id of its token, and the half of the secret that is not in the cookie. */
export type SignIn = { id: string; pageKey: string };

// Two hubs may share an origin under different base paths.
export const hubPrefix = `reins ${location.pathname} `;
const storageKey = `${hubPrefix}sign-in`;

/** What is the browser's, and outlasts every sign-in. */
export const themeKey = "theme";

function stored(): SignIn | undefined {
  try {
    return JSON.parse(localStorage.getItem(storageKey) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** It is read once. A page that outlives its sign-in can thus never send anything under the next. */
export const current = stored();

export const signedOut = signal(current === undefined);

function eraseStorage(): void {
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(hubPrefix) && key !== hubPrefix + themeKey) localStorage.removeItem(key);
  }
}

async function closeNotifications(): Promise<void> {
  const worker = await navigator.serviceWorker?.getRegistration();
  for (const shown of (await worker?.getNotifications?.()) ?? []) shown.close();
}

/** Drops this page's sign-in, with its drafts and all that is unsent. */
export function endSignIn(): void {
  signedOut.value = true;
  if (stored()?.id !== current?.id) return; // another tab has signed in since
  try {
    eraseStorage();
  } catch {} // where storage is forbidden, nothing was stored
  closeNotifications().catch(() => {});
}

/** Replaces the sign-in, and loads the page anew at a route. It returns only by throwing, if the browser will not store it. */
export async function beginSignIn(next: SignIn, route: string): Promise<void> {
  signedOut.value = true;
  eraseStorage();
  localStorage.setItem(storageKey, JSON.stringify(next));
  await closeNotifications().catch(() => {});
  history.replaceState(null, "", route);
  location.reload();
  await new Promise(() => {}); // this page has nothing more to show
}

if (!current) endSignIn();

addEventListener("storage", ({ key }) => {
  if (key !== storageKey || stored()?.id === current?.id) return;
  signedOut.value = true;
  if (stored()) location.reload();
});
