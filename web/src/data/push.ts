// This device's Web Push subscription.
import { effect } from "@preact/signals";
import { type Body, get, Refusal, write } from "./http";
import { signedOut } from "./signin";
import { asks, live, loaded, sessions } from "./store";
import type { Alert, PushSettings } from "./types";

export const canPush = "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;

export function startWorker(): void {
  // Signing in loads the page anew, and one that loads while the worker is starting is left without it.
  if (!("serviceWorker" in navigator) || signedOut.peek()) return;
  navigator.serviceWorker.register("sw.js").catch(() => {}); // the app works without
  navigator.serviceWorker.onmessage = ({ data }) => {
    location.hash = data.route;
  };
  if (!canPush) return;
  let timer: number | undefined;
  effect(() => {
    asks.all();
    sessions.all();
    if (!loaded.value || !live.value || Notification.permission !== "granted") return;
    if (timer !== undefined) return;
    timer = setTimeout(() => {
      timer = undefined;
      void closeStale();
    }, 500);
  });
}

/** Takes down what has been dealt with, here or anywhere. */
async function closeStale(): Promise<void> {
  for (const shown of await (await navigator.serviceWorker.ready).getNotifications()) {
    const alert: Alert = shown.data;
    const stale = alert.ask ? asks.get(alert.ask)?.state !== "open" : alert.session && !sessions.get(alert.session)?.unread;
    if (stale && !document.hidden) shown.close();
  }
}

/** The hub's record, or null if it has none for this device. */
export async function pushSettings(): Promise<PushSettings | null> {
  try {
    return await get("/push");
  } catch (error) {
    if (error instanceof Refusal && error.problem.status === 404) return null;
    throw error;
  }
}

/** What a device can be told of. The hub's record, from which a choice starts, lists them as plain strings. */
type Kinds = Body<"put", "/push">["on"];

/** A fresh subscription replaces the browser's, which may be dead or made for another hub's key. */
export async function subscribe(key: string, on: string[], fresh: boolean): Promise<PushSettings> {
  const { pushManager } = await navigator.serviceWorker.ready;
  if (fresh) await (await pushManager.getSubscription())?.unsubscribe();
  const { endpoint = "", keys } = (await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key })).toJSON();
  return write("put", "/push", {
    body: { endpoint, keys: { auth: keys?.auth ?? "", p256dh: keys?.p256dh ?? "" }, on: on as Kinds },
  });
}

export async function unsubscribe(): Promise<void> {
  await write("delete", "/push");
  await (await (await navigator.serviceWorker.ready).pushManager.getSubscription())?.unsubscribe();
}
