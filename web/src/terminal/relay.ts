// One terminal's stream over the relay's socket: it resumes by itself, and never draws across a hole.
import { signal } from "@preact/signals";
import { socketURL } from "../data/http";
import { current } from "../data/signin";

type Message =
  | { op?: undefined; offset: number; chunk: string }
  | { op: "subscribed"; gap: boolean; nextOffset: number }
  | { op: "state" | "refused" | "steered"; code: string; detail?: string };

/** Draws a chunk, and then calls back. A size comes with the start of a whole screen. */
export type Draw = (chunk: string, size: { rows: number; cols: number } | undefined, drawn: () => void) => void;

const credit = 32;
/** An offset past all others, which replays nothing. The hub has every subscriber sent a whole screen. */
const present = Number.MAX_SAFE_INTEGER;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is an escape sequence
const wholeScreen = /^\x1b\[8;(\d+);(\d+)t/;

export class Relay {
  readonly state = signal({ code: "starting", detail: "" });
  /** When output was last missed. */
  readonly gapAt = signal(0);
  private socket?: WebSocket;
  private next = present;
  private subscribing = false;
  private whole = false;
  private pause = 250;
  private timer?: number;

  constructor(
    private readonly stream: string,
    private readonly draw: Draw,
    private readonly refused: (why: string) => void,
  ) {}

  open(): void {
    // A page can set no other header on a WebSocket.
    const protocols = ["reins", `page-key.${current?.pageKey}`];
    const socket = new WebSocket(socketURL("/relay"), protocols);
    this.socket = socket;
    socket.onopen = () => this.subscribe(this.next, credit);
    socket.onmessage = ({ data }) => this.take(JSON.parse(data), socket);
    socket.onclose = () => {
      this.state.value = { code: "reconnecting", detail: "Reconnecting. This needs a WebSocket, which some proxies block." };
      this.timer = window.setTimeout(() => this.open(), this.pause);
      this.pause = Math.min(2 * this.pause, 5000);
    };
  }

  /** It can be opened again, and then resumes. */
  close(): void {
    clearTimeout(this.timer);
    if (this.socket) this.socket.onclose = null;
    this.socket?.close();
    this.state.value = { code: "starting", detail: "" };
  }

  /** Keys are for the screen that the person sees now, so they are never kept for later. */
  type(chunk: string): void {
    if (this.state.peek().code === "live" && this.whole) this.send({ op: "steer", stream: this.stream, chunk });
    else this.refused("The terminal is not live, so that was not typed.");
  }

  private send(message: object, socket = this.socket): void {
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  }

  private subscribe(from: number, granted = 0): void {
    this.next = from;
    this.subscribing = true;
    this.send({ op: "subscribe", stream: this.stream, from, credit: granted });
  }

  private skip(): void {
    this.gapAt.value = Date.now();
    this.whole = false;
    this.subscribe(present);
  }

  private take(message: Message, socket: WebSocket): void {
    if (message.op === "subscribed") {
      this.subscribing = false;
      this.pause = 250;
      if (this.next === present) this.next = message.nextOffset;
      else if (message.gap || message.nextOffset < this.next) this.skip();
    } else if (message.op === "state") this.state.value = { code: message.code, detail: message.detail ?? "" };
    else if (message.op === "refused") this.refused(message.detail ?? message.code);
    else if (message.op === undefined) this.chunk(message, () => this.send({ op: "credit", credit: 1 }, socket));
  }

  private chunk({ offset, chunk }: { offset: number; chunk: string }, consumed: () => void): void {
    if (!this.subscribing && offset > this.next) this.skip();
    if (!this.subscribing && offset === this.next) {
      this.next++;
      const size = wholeScreen.exec(chunk);
      this.whole ||= size !== null;
      if (this.whole) {
        this.draw(chunk, size ? { rows: Number(size[1]), cols: Number(size[2]) } : undefined, consumed);
        return;
      }
    }
    consumed();
  }
}
