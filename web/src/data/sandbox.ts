// What a host keeps from people who are no admins. The hub decides; this only says why a control is not offered.
import { may } from "./role";
import { hosts } from "./store";
import type { Ask, Host, Session } from "./types";

/** Whether the host lets this person reach only agents that are in a sandbox. */
export const isGuestOn = (host?: Host): boolean => Boolean(host?.sandbox?.guarded) && !may("admin");

/** Why this person may not steer a session, or "". */
export function whyClosed(session?: Session): string {
  if (!session || session.sandboxed || !isGuestOn(hosts.get(session.host))) return "";
  return `This session is not sandboxed, so on ${session.host_name} only an admin may steer it.`;
}

export const isConnection = (ask: Ask): boolean => ask.tool?.kind === "network";
export const runsOutside = (ask: Ask): boolean => ask.rule === "outside-sandbox";

const toAnAddress = (ask: Ask): boolean => isConnection(ask) && /^(\[.*\]|[\d.]+):\d+( |$)/.test(ask.tool?.summary ?? "");

/** Why this person may only deny an ask, or "". */
export function whyOnlyDeny(ask: Ask, session?: Session): string {
  const leaves = runsOutside(ask) || ask.rule === "private-address" || toAnAddress(ask);
  if (!session?.sandboxed || !leaves || !isGuestOn(hosts.get(session.host))) return whyClosed(session);
  return `This reaches past the sandbox, so on ${session.host_name} only an admin may allow it.`;
}

/** Why the host has no sandbox, or "". */
export function whyNoSandbox({ sandbox, plain }: Host): string {
  if (sandbox?.available) return "";
  if (sandbox) return sandbox.why ?? "This machine cannot make one.";
  return plain ? "This machine knows only protocol 9." : "The reins on this machine is too old for one.";
}
