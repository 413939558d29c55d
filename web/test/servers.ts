// Servers on loopback that stand for what lies between a phone and its hub, or beyond them.
import { once } from "node:events";
import { createServer, type RequestListener, request } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { test as base } from "./machine";

export const test = base.extend<{ serve: (handle: RequestListener) => Promise<string>; relay: Relay }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the pattern for the fixtures that this one needs
  serve: async ({}, use) => {
    const servers = [];
    await use(async (handle) => {
      const server = createServer(handle).listen(0, "127.0.0.1");
      servers.push(server);
      await once(server, "listening");
      return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    });
    for (const server of servers) server.close().closeAllConnections();
  },
  relay: async ({ m, serve }, use) => {
    const relay = new Relay(m.port);
    relay.url = await serve(relay.handle);
    await use(relay);
  },
});

/** Faults go here and not in `page.route`, which now and then misses a request of a page that is open already. */
class Relay {
  url = "";
  /** Holds each response until it ends. */
  buffers = false;
  /** Takes requests and never answers them. */
  stalls = false;
  /** Hangs up on requests that have this in their path. */
  cuts?: string;
  /** Lets the hub act on requests that end so, and loses its reply. */
  losesReplyTo?: string;
  /** Keeps requests that end so from the hub, until they are passed on or dropped. */
  holds?: string;
  readonly held: { pass: () => void; drop: () => void }[] = [];
  readonly cut: string[] = [];
  readonly seen: string[] = [];
  readonly stalled: string[] = [];
  private readonly mutes = new Set<() => void>();

  constructor(private readonly port: number) {}

  /** Leaves the open responses open, and passes on nothing more of them. */
  swallow() {
    for (const mute of this.mutes) mute();
  }

  passHeld() {
    this.holds = undefined;
    for (const { pass } of this.held.splice(0)) pass();
  }

  dropHeld() {
    this.holds = undefined;
    for (const { drop } of this.held.splice(0)) drop();
  }

  readonly handle: RequestListener = (req, res) => {
    const { url: path = "", method, headers } = req;
    if (this.cuts && path.includes(this.cuts)) {
      this.cut.push(path);
      return void res.destroy();
    }
    if (this.holds && path.endsWith(this.holds)) {
      return void this.held.push({ pass: () => this.handle(req, res), drop: () => res.writeHead(502).end() });
    }
    (this.stalls ? this.stalled : this.seen).push(path);
    if (this.stalls) return;
    const onward = request({ host: "127.0.0.1", port: this.port, path, method, headers, agent: false }, async (reply) => {
      reply.on("error", () => res.destroy());
      if (this.losesReplyTo && path.endsWith(this.losesReplyTo)) return res.writeHead(504).end();
      if (this.buffers) {
        const body = await buffer(reply).catch(() => undefined);
        return body && res.writeHead(reply.statusCode ?? 502, reply.headers).end(body);
      }
      reply.pipe(res.writeHead(reply.statusCode ?? 502, reply.headers));
      this.mutes.add(() => reply.unpipe(res));
    });
    onward.on("error", () => res.destroy());
    res.on("close", () => onward.destroy());
    req.pipe(onward);
  };
}
