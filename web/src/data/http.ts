// Requests to the hub. URLs are relative, so the app works under any base path.
import { signal } from "@preact/signals";
import { current, endSignIn } from "./signin";
import type { BlobRef, Page, Problem } from "./types";

const patience = 15_000;

/** Counts refusals that may mean a change of role. */
export const forbidden = signal(0);

/** The hub's no. Any other error means that a write may or may not have arrived. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

/** Of all that a proxy says in the hub's place, only this will never pass. */
const tooLargeForProxy: Problem = {
  status: 413,
  title: "Content Too Large",
  code: "too_large",
  detail: "A proxy in front of the hub refused it as too large.",
};

export type Query = Record<string, string | number | undefined>;

export function apiURL(path: string, query: Query = {}): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined && value !== "") params.set(name, String(value));
  return `api/v1/${path}${String(params) && `?${params}`}`;
}

/** Joins a path from parts that may hold any text. */
export const at = (...parts: string[]): string => parts.map(encodeURIComponent).join("/");

type Options = Omit<RequestInit, "headers"> & { headers?: Record<string, string> };

/** Every request goes through here: the hub takes the cookie only together with the page's key. */
export async function request(url: string, options: Options = {}): Promise<Response> {
  const response = await fetch(url, { ...options, headers: { ...options.headers, "Reins-Page-Key": current?.pageKey ?? "" } });
  if (response.ok) return response;
  if (!response.headers.get("Content-Type")?.includes("problem+json"))
    throw response.status === 413 ? new Refusal(tooLargeForProxy) : new Error(`HTTP ${response.status}`);
  const problem: Problem = await response.json();
  // A wrong invite says nothing of the sign-in that it was to replace.
  if (response.status === 401 && url !== apiURL("signin")) endSignIn();
  if (response.status === 403) forbidden.value = forbidden.peek() + 1;
  throw problem.code === "unavailable" ? new Error(problem.detail) : new Refusal(problem);
}

export async function get<T>(path: string, query?: Query, timeout = patience): Promise<T> {
  return (await request(apiURL(path, query), { signal: AbortSignal.timeout(timeout) })).json();
}

export async function getAll<T>(path: string, query: Query = {}, timeout = patience): Promise<T[]> {
  const all: T[] = [];
  let after: string | undefined;
  do {
    const page: Page<T> = await get(path, { ...query, limit: 500, after }, timeout);
    all.push(...page.items);
    after = page.next;
  } while (after);
  return all;
}

export async function getBlob(id: string): Promise<Blob> {
  return (await request(apiURL(at("blobs", id)))).blob();
}

export async function getText(blob: BlobRef): Promise<string> {
  return (await getBlob(blob.id)).text();
}

/** A repeat with the same key has no second effect. */
export async function write<T>(method: string, path: string, body?: unknown, key = newKey(), timeout = patience): Promise<T> {
  const response = await request(apiURL(path), {
    method,
    headers: { "Content-Type": "application/json", "Idempotency-Key": key },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(timeout),
  });
  return response.status === 204 ? (undefined as T) : response.json();
}

export async function upload(file: File, signal: AbortSignal): Promise<BlobRef> {
  return (await request(apiURL("blobs"), { method: "POST", body: file, signal })).json();
}

// crypto.randomUUID is missing over plain HTTP.
export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const explain = (error: unknown): string => (error instanceof Refusal ? error.message : "The hub cannot be reached.");
