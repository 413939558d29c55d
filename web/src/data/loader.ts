// The one way in which a screen loads what no stream keeps fresh. It tries until it has an answer or a
// lasting refusal, reads again when the link returns, and never shows the answer to another question.
import { signal } from "@preact/signals";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { explain, getPage, type Item, type ListCall, type ListRoute, Refusal } from "./http";
import { persist } from "./retry";
import { reconnections } from "./store";
import type { Page } from "./types";

/** Git may take long in a large repository. The hub gives up sooner, and says why. */
export const gitPatience = 100_000;

type Load<T> = (over: AbortSignal) => Promise<T>;

type State<T> = {
  /** It stays while it is read again, and through an outage. */
  value?: T;
  error?: string;
  /** The hub has said no, so no more tries follow. */
  refused?: boolean;
};

export type Loaded<T> = State<T> & {
  /** The value of the subject before, until this one has a value or an error. For a screen that would else flicker. */
  former?: T;
  /** Returns after one try. Any further tries go on by themselves. */
  again: () => Promise<void>;
  /** Takes a value that came by another way, such as a write's reply, over any that is under way. */
  set: (value: T) => void;
};

type Options = {
  /** The same subject is read again whenever one of these changes. */
  reasons?: unknown[];
  /** And after this many milliseconds, while the page is in sight. */
  every?: number;
  /** What cannot change is not read again when the link returns. */
  constant?: boolean;
};

/** The loads of one subject, of which only the newest counts. */
class Loader<T> {
  readonly state = signal<State<T>>({});
  private newest = new AbortController();
  private timer?: number;
  private closed = false;

  constructor(
    public load: Load<T>,
    private readonly every?: number,
  ) {}

  readonly again = (): Promise<void> => {
    if (this.closed) return Promise.resolve();
    const over = this.supersede();
    return new Promise((tried) => {
      const failed = (error: unknown): void => {
        this.state.value = { value: this.state.peek().value, error: explain(error) };
        tried();
      };
      const refused = (error: unknown): void => {
        // A fault, such as git's over a file that is being written, does not take back what was shown.
        const value = error instanceof Refusal && error.problem.status >= 500 ? this.state.peek().value : undefined;
        if (!over.aborted) this.settle({ value, error: explain(error), refused: true });
      };
      persist(() => this.load(over), over, failed)
        .then((value) => over.aborted || this.settle({ value }), refused)
        .finally(tried);
    });
  };

  readonly set = (value: T): void => {
    if (this.closed) return;
    this.supersede();
    this.settle({ value });
  };

  close(): void {
    this.closed = true;
    this.supersede();
  }

  private supersede(): AbortSignal {
    clearTimeout(this.timer);
    this.newest.abort();
    this.newest = new AbortController();
    return this.newest.signal;
  }

  private settle(state: State<T>): void {
    this.state.value = state;
    // Coming to the front renews the link, and so reads again.
    if (this.every) this.timer = setTimeout(() => document.hidden || this.again(), this.every);
  }
}

/** `subject` is all that says what is asked for. When it changes, the value is dropped at once. */
export function useLoaded<T>(load: Load<T>, subject: unknown[], { reasons = [], every, constant }: Options = {}): Loaded<T> {
  const loader = useMemo(() => new Loader(load, every), [JSON.stringify(subject)]);
  loader.load = load;
  useEffect(() => () => loader.close(), [loader]);
  useEffect(() => void loader.again(), [loader, constant || reconnections.value, ...reasons]);

  const state = loader.state.value;
  const former = useRef<T | undefined>(undefined);
  if (state.value !== undefined || state.error) former.current = state.value;
  return { ...state, former: former.current, again: loader.again, set: loader.set };
}

export type Pages<T> = Loaded<Page<T>> & { more: () => Promise<void> };

/** A list's first page, and those that were asked for since. Without a call it is empty. */
export function usePages<R extends ListRoute>(route: R, call: ListCall<R> | undefined, options?: Options): Pages<Item<R>> {
  type T = Item<R>;
  const wanted = useMemo(() => ({ pages: 1 }), [route, JSON.stringify(call)]);
  const extend = async ({ items, next }: Page<T>): Promise<Page<T>> => {
    const page: Page<T> = call ? await getPage(route, call, next) : { items: [] };
    return { items: [...items, ...page.items], next: page.next };
  };
  const load = async (): Promise<Page<T>> => {
    let list: Page<T> = { items: [] };
    for (let n = 0; n === 0 || (list.next && n < wanted.pages); n++) list = await extend(list);
    return list;
  };
  const loaded = useLoaded(load, [route, call], options);
  const more = async (): Promise<void> => {
    if (!loaded.value?.next) return;
    loaded.set(await extend(loaded.value));
    wanted.pages++;
  };
  return { ...loaded, more };
}
