// Waiting for what reins itself does for a session.
import { effect } from "@preact/signals";
import { getPage } from "./http";
import { persist } from "./retry";
import { sessions } from "./store";
import type { Job, LogEvent, Page, Session } from "./types";

export const hasEnded = (job: Job): boolean => job.state === "succeeded" || job.state === "failed";

/** The job that a session is busy with, if any. */
export const jobOf = (session: Session): Job | undefined => (session.job && !hasEnded(session.job) ? session.job : undefined);

/** Resolves to the job once it has ended, whether it has succeeded or failed. */
export async function awaitJob(job: Job): Promise<Job> {
  let stop = (): void => {};
  const shown = await new Promise<Job>((resolve) => {
    stop = effect(() => {
      const latest = sessions.get(job.session)?.job;
      if (latest && (latest.seq > job.seq || (latest.id === job.id && hasEnded(latest)))) resolve(latest);
    });
  });
  stop();
  return shown.id === job.id ? shown : persist(() => endInLog(job));
}

/** A session shows only its last job, and a later one may have taken the place. */
async function endInLog(job: Job): Promise<Job> {
  for (let after: string | undefined = String(job.seq); after; ) {
    const page: Page<LogEvent> = await getPage(
      "/sessions/{id}/events",
      { path: { id: job.session }, query: { limit: 500 } },
      after,
    );
    const end = page.items.find((event) => event.job?.id === job.id && hasEnded(event.job))?.job;
    if (end) return end;
    after = page.next;
  }
  throw new Error("The job has not ended yet.");
}
