// A window on one session's log. It has no holes, and its size does not depend on the log's.
import { batch, signal } from "@preact/signals";
import { get, getResponse } from "./http";
import { persist } from "./retry";
import { follow } from "./stream";
import type { Delta, LogEvent } from "./types";

const route = "/sessions/{id}/events";
const pageSize = 100;
const mostEvents = 1500;

/** A message or a thought that is still being written. */
export type Draft = Delta & { bytes: number };

const encoder = new TextEncoder();

export class Log {
  readonly events = signal<LogEvent[] | undefined>(undefined);
  readonly drafts = signal<Draft[]>([]);
  /** Whether the window reaches the end, and so grows by itself. */
  readonly following = signal(false);
  /** Set by the view while the reader is at the bottom, where old events can go unnoticed. */
  mayTrim = true;

  private readonly path: { id: string };
  private readonly closed = new AbortController();
  private unfollow?: () => void;

  /** Opens at the end, or around a seq. */
  constructor(session: string, around?: number) {
    this.path = { id: session };
    void this.open(around);
  }

  close(): void {
    this.closed.abort();
    this.unfollow?.();
  }

  /** Moves a window that has been left behind to the end. */
  toEnd(): void {
    void this.open();
  }

  private async open(around?: number): Promise<void> {
    const read = async (): Promise<void> => {
      const { items } = await get(route, { path: this.path, query: { last: pageSize, before: around && around + 1 } });
      if (this.following.peek()) return;
      this.events.value = items;
      return around ? this.later() : this.follow();
    };
    await persist(read, this.closed.signal).catch(() => {}); // the screen says if there is no such session
  }

  private get list(): LogEvent[] {
    return this.events.peek() ?? [];
  }

  private get last(): number {
    return this.list.at(-1)?.seq ?? 0;
  }

  async earlier(): Promise<void> {
    const before = this.list[0]?.seq;
    const { items } = await get(route, { path: this.path, query: { last: 2 * pageSize, before } });
    if (this.list[0]?.seq === before) this.events.value = [...items, ...this.list];
  }

  async later(): Promise<void> {
    const { items, next } = await get(route, { path: this.path, query: { after: this.last, limit: pageSize } });
    batch(() => {
      for (const event of items) this.add(event);
      if (!next) this.follow();
    });
  }

  private follow(): void {
    if (this.closed.signal.aborted || this.following.peek()) return;
    this.following.value = true;
    this.unfollow = follow({
      open: (wait, transport) => getResponse(route, { path: this.path, query: { after: this.last, wait }, ...transport }),
      message: (name, data) => {
        if (!this.following.peek()) return;
        if (name === "") this.add(JSON.parse(data));
        if (name === "delta") this.extend(JSON.parse(data));
        if (!this.mayTrim && this.list.length >= 2 * mostEvents) this.stayBehind();
      },
    });
  }

  /** For a reader who is further up, so that the window neither loses their place nor grows without end. */
  private stayBehind(): void {
    this.unfollow?.();
    this.following.value = false;
    this.drafts.value = [];
  }

  private add(event: LogEvent): void {
    if (event.seq !== this.last + 1) return;
    const trim = this.mayTrim && this.list.length >= mostEvents;
    this.events.value = [...(trim ? this.list.slice(-mostEvents / 2) : this.list), event];
    const over = (draft: Draft): boolean =>
      draft.block === event.block || (event.kind === "state" && (!draft.parent || event.transition?.to === "ended"));
    if (this.drafts.peek().some(over)) this.drafts.value = this.drafts.peek().filter((draft) => !over(draft));
  }

  /** Pieces may be dropped, repeated or late. Only the next one of a block counts; its event brings the rest. */
  private extend(delta: Delta): void {
    const drafts = this.drafts.peek();
    const draft = drafts.find((d) => d.block === delta.block);
    if (delta.offset !== (draft?.bytes ?? 0) || (!draft && this.list.some((event) => event.block === delta.block))) return;
    const grown = { ...delta, text: (draft?.text ?? "") + delta.text, bytes: delta.offset + encoder.encode(delta.text).length };
    // An agent writes one block at a time, so an earlier one without its event was given up.
    this.drafts.value = [...drafts.filter((d) => d.parent !== delta.parent), grown];
  }
}
