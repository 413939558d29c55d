// Trying a request again for as long as its failure may pass by itself.
import { Refusal } from "./http";
import { pause } from "./stream";

const firstPause = 500;
const longestPause = 5000;

const passing = ["host_offline", "rate_limited", "internal", "disk_full"];

export const mayPass = (error: unknown): boolean => !(error instanceof Refusal) || passing.includes(error.problem.code);

/** Throws a refusal that will last, or anything once `over` has been aborted. `failed` hears of the other failures. */
export async function persist<T>(ask: () => Promise<T>, over?: AbortSignal, failed?: (error: unknown) => void): Promise<T> {
  for (let rest = firstPause; ; rest = Math.min(2 * rest, longestPause)) {
    try {
      const reply = await ask();
      over?.throwIfAborted();
      return reply;
    } catch (error) {
      if (over?.aborted || !mayPass(error)) throw error;
      failed?.(error);
    }
    await pause(rest);
    over?.throwIfAborted();
  }
}
