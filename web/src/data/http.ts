// Requests to the hub. URLs are relative, so the app works under any base path.
// The route decides the types of a call's parameters, body and reply.
import { signal } from "@preact/signals";
import createClient, { type ClientPathsWithMethod, type MethodResponse, type RequestBodyOption } from "openapi-fetch";
import type { paths } from "./api.gen";
import { current, endSignIn } from "./signin";
import type { BlobRef, Known, Page, Problem } from "./types";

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

/** The API's routes, as generated from its description, without their common start. */
type Routes = { [P in keyof paths as P extends `/api/v1${infer Rest}` ? Rest : never]: paths[P] };

const baseUrl = "api/v1";

function querySerializer(query: Record<string, unknown>): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined && value !== "") params.set(name, String(value));
  return String(params);
}

const client = createClient<Routes, "application/json">({ baseUrl, querySerializer });

client.use({
  // The hub takes the cookie only together with the page's key.
  onRequest: ({ request }) => request.headers.set("Reins-Page-Key", current?.pageKey ?? ""),
  async onResponse({ response, schemaPath }) {
    if (response.ok) return;
    if (!response.headers.get("Content-Type")?.includes("problem+json"))
      throw response.status === 413 ? new Refusal(tooLargeForProxy) : new Error(`HTTP ${response.status}`);
    const problem: Problem = await response.json();
    // A wrong invite says nothing of the sign-in that it was to replace.
    if (response.status === 401 && schemaPath !== ("/signin" satisfies Route<"post">)) endSignIn();
    if (response.status === 403) forbidden.value = forbidden.peek() + 1;
    throw problem.code === "unavailable" ? new Error(problem.detail) : new Refusal(problem);
  },
});

type Method = "get" | "post" | "put" | "patch" | "delete";

export type Route<M extends Method> = ClientPathsWithMethod<typeof client, M>;

export type Reply<M extends Method, R extends Route<M>> = Known<MethodResponse<typeof client, M, R>>;

type Operation<M extends Method, R extends Route<M>> = Extract<Routes[R][M], { parameters: { query?: object } }>;

/** The `path`, `query` and `body` that a route takes. The client's own methods would let a misspelt member through. */
type Inputs<M extends Method, R extends Route<M>> = Omit<Operation<M, R>["parameters"], "header" | "cookie"> &
  RequestBodyOption<Operation<M, R>>;

export type Query<R extends Route<"get">> = NonNullable<Operation<"get", R>["parameters"]["query"]>;

export type Body<M extends Method, R extends Route<M>> = Inputs<M, R>["body"];

/** A call's last argument, which is optional if all its members are. */
type Call<M extends Method, R extends Route<M>, More> =
  Record<never, never> extends Inputs<M, R> ? [call?: Inputs<M, R> & More] : [call: Inputs<M, R> & More];

/** In milliseconds. */
type Timed = { timeout?: number };

export type Transport = { signal?: AbortSignal; headers?: Record<string, string> };

type AnyInputs = { path?: object; query?: object; body?: unknown };

/** Every request goes through here. Its callers have checked the route and the inputs, and read the reply themselves. */
async function send(method: Method, route: string, { path, query, body }: AnyInputs, transport: Transport): Promise<Response> {
  // The client would take an empty reply, as from a proxy, for the hub's yes.
  const init = { ...transport, params: { path, query }, body, parseAs: "stream" };
  return (await client.request(method, route as never, init as never)).response;
}

/** For a reply that is not JSON. */
export function getResponse<R extends Route<"get">>(route: R, ...[call]: Call<"get", R, Transport>): Promise<Response> {
  return send("get", route, call ?? {}, { signal: call?.signal, headers: call?.headers });
}

async function getJSON<T>(route: string, { timeout = patience, ...inputs }: AnyInputs & Timed = {}): Promise<T> {
  return (await send("get", route, inputs, { signal: AbortSignal.timeout(timeout) })).json();
}

export const get = <R extends Route<"get">>(route: R, ...[call]: Call<"get", R, Timed>): Promise<Reply<"get", R>> =>
  getJSON(route, call);

/** The routes that reply in pages. */
export type ListRoute = { [R in Route<"get">]: [Item<R>] extends [never] ? never : R }[Route<"get">];

export type Item<R extends Route<"get">> = Reply<"get", R> extends Page<infer T> ? T : never;

export type ListCall<R extends ListRoute> = Inputs<"get", R> & Timed;

/** Reads the page that follows `after`, which is the `next` of the page before. */
export function getPage<R extends ListRoute>(route: R, call: ListCall<R>, after?: string): Promise<Page<Item<R>>> {
  return getJSON(route, { ...call, query: { ...call.query, after } });
}

export async function getAll<R extends ListRoute>(route: R, ...[call]: Call<"get", R, Timed>): Promise<Item<R>[]> {
  const all: Item<R>[] = [];
  let after: string | undefined;
  do {
    const page: Page<Item<R>> = await getJSON(route, { ...call, query: { ...call?.query, limit: 500, after } });
    all.push(...page.items);
    after = page.next;
  } while (after);
  return all;
}

export async function getBlob(id: string): Promise<Blob> {
  return (await getResponse("/blobs/{id}", { path: { id } })).blob();
}

export async function getText(blob: BlobRef): Promise<string> {
  return (await getBlob(blob.id)).text();
}

/** A repeat with the same key has no second effect. */
export async function write<M extends Exclude<Method, "get">, R extends Route<M>>(
  method: M,
  route: R,
  ...[call]: Call<M, R, Timed & { key?: string }>
): Promise<Reply<M, R>> {
  const response = await send(method, route, call ?? {}, {
    headers: { "Content-Type": "application/json", "Idempotency-Key": call?.key ?? newKey() },
    signal: AbortSignal.timeout(call?.timeout ?? patience),
  });
  return response.status === 204 ? (undefined as Reply<M, R>) : response.json();
}

export async function upload(file: File, signal: AbortSignal): Promise<Reply<"post", "/blobs">> {
  const { response } = await client.POST("/blobs", {
    body: "", // the description can only call a file a string
    bodySerializer: () => file,
    headers: { "Content-Type": null }, // so that the browser gives the file's own
    parseAs: "stream",
    signal,
  });
  return response.json();
}

/** For a WebSocket, which the client cannot open. */
export const socketURL = (route: Route<"get">): string => new URL(baseUrl + route, location.href).href.replace(/^http/, "ws");

// crypto.randomUUID is missing over plain HTTP.
export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const explain = (error: unknown): string => (error instanceof Refusal ? error.message : "The hub cannot be reached.");
