// What this device may do. The hub decides; this only keeps the app from offering what would be refused.
import { effect } from "@preact/signals";
import { forbidden, get } from "./http";
import { saved } from "./saved";
import { info, live } from "./store";
import type { Role } from "./types";

export const roles: Role[] = ["viewer", "operator", "admin"];

/** The last one known, so that the page does not change shape while it loads. */
const role = saved<string>("role", "admin");

export const may = (need: Role): boolean => roles.indexOf(role.value as Role) >= roles.indexOf(need);

/** The user in a log's "user (device)", unless it is the one who is signed in. */
export function otherUser(by = ""): string | false {
  const [user = ""] = by.split(" (");
  return info.value !== undefined && user !== info.value.user && user;
}

effect(() => {
  if (info.value) role.value = info.value.role;
});

// The hub ends a user's streams when their role changes.
effect(() => {
  forbidden.value;
  if (!live.value || !info.peek()) return;
  get("/info").then(
    (about) => (info.value = about),
    () => {}, // the next connection asks again
  );
});
