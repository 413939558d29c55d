// Landing a session's worktree, and watching that.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { write } from "../data/http";
import { awaitJob, hasEnded, jobOf } from "../data/jobs";
import { postOnce } from "../data/once";
import { post } from "../data/outbox";
import { isGuestOn, whyClosed } from "../data/sandbox";
import { saved } from "../data/saved";
import { control, hosts, sessions } from "../data/store";
import type { Job, Session } from "../data/types";
import { go } from "../router";
import { Action, Choice, Failure, useFailure } from "../ui/bits";
import { TextBox } from "../ui/field";
import { named, titleOf } from "../ui/format";
import { Icon } from "../ui/icons";
import { LiveOutput } from "../ui/job";
import { Landed } from "../ui/landed";
import { Sheet } from "../ui/sheet";

/** A session that has no worktree has nothing to land. */
export function LandButton({ session }: { session: Session }): JSX.Element | null {
  const open = useSignal(false);
  if (!session.worktree) return null;
  return (
    <>
      <button type="button" class="button primary" onClick={() => (open.value = true)}>
        <Icon name="merge" />
        Land
      </button>
      {open.value && <LandSheet session={session} onClose={() => (open.value = false)} />}
    </>
  );
}

type How = { way: string; push: boolean };

const explained: Record<string, string> = {
  merge: "If the check passes on that, the base gets its commits, and the worktree is released.",
  squash: "If the check passes on that, the base gets it as one commit, and the worktree is released.",
  pr: "If the check passes on that, the branch is pushed, and gets a pull request.",
};

function LandSheet({ session, onClose }: { session: Session; onClose: () => void }): JSX.Element {
  const { id } = session;
  const chosen = saved<How>(`land on ${session.host} in ${session.worktree_of}`, { way: "merge", push: false });
  const message = saved(`draft ${id} land`, "");
  const job = useSignal<Job | undefined>(undefined);
  const failure = useFailure();
  const closed = whyClosed(session);
  const mayPush = !isGuestOn(hosts.get(session.host));
  const way = mayPush || chosen.value.way !== "pr" ? chosen.value.way : "merge";
  const push = mayPush && way !== "pr" && chosen.value.push;

  const follow = async (started: Job): Promise<Job> => {
    job.value = started;
    job.value = await awaitJob(started);
    if (!job.value.failure) message.value = "";
    return job.value;
  };
  const unread = (): void => void failure.report("Its end could not be read. The session shows it.");
  const start = (resolve?: boolean): Promise<Job> => {
    failure.clear();
    const body = { message: message.value.trim() || undefined, squash: way === "squash", pr: way === "pr", push, resolve };
    return postOnce(`land ${id} in doubt`, body, (key) => write("post", "/sessions/{id}/land", { path: { id }, body, key }));
  };
  const land = async (): Promise<void> => void follow(await start()).catch(unread);
  // A sandboxed agent's branch may first need what it cannot merge by itself.
  const handOver = async (): Promise<void> => {
    const last = session.sandboxed && job.value?.landing?.conflicts ? await follow(await start(true)) : job.value;
    if (!last?.landing?.prompt) return;
    const body = { text: last.landing.prompt, literal: true };
    post(`Message to ${named(session)}`, { kind: "prompt", target: id, body, after: (sessions.get(id) ?? session).last_seq });
    go("s", id);
  };
  useEffect(() => {
    const current = jobOf(session);
    if (current?.kind === "land") follow(current).catch(unread);
  }, []);

  const does = `Land ${named(session)}`;
  const running = job.value && !hasEnded(job.value);
  const succeeded = job.value?.state === "succeeded";
  const mendable = !running && job.value?.landing?.prompt;
  return (
    <Sheet title="Land" onClose={onClose}>
      <div class="landing">
        {!job.value && (
          <>
            <Choice
              legend="How"
              compact
              value={way}
              disabled={mayPush ? [] : ["pr"]}
              onChange={(other) => (chosen.value = { push, way: other })}
              options={[
                ["merge", "Merge"],
                ["squash", "Squash"],
                ["pr", "Pull request"],
              ]}
            />
            <p class="remark">
              The agent stops, what is left is committed, and <bdi>{session.branch}</bdi> is brought up to date with its base.{" "}
              {explained[way]}
            </p>
            <TextBox
              label="The commit's message"
              placeholder={titleOf(session)}
              rows={2}
              value={message.value}
              onInput={(text) => (message.value = text)}
            />
            {mayPush && way !== "pr" && (
              <label class="check">
                <input type="checkbox" checked={push} onChange={() => (chosen.value = { way, push: !push })} />
                <span>Push the base too</span>
              </label>
            )}
          </>
        )}
        {job.value && <LiveOutput job={job.value} />}
        <div role="status">
          {running && (
            <p class="check-status">
              <span class="dot working" />
              {session.open_asks > 0 ? "It waits for your answer, in the session." : "Landing…"}
            </p>
          )}
          {job.value && succeeded && <Landed job={job.value} />}
        </div>
        <Failure text={failure.text || job.value?.failure?.message || closed} />
      </div>
      <div class="buttons">
        {running && (
          <Action does={`Cancel the landing of ${named(session)}`} run={() => control(id, "cancel")} failed={failure.report}>
            Cancel the landing
          </Action>
        )}
        {job.value?.failure && (
          <button type="button" class="button" onClick={() => (job.value = undefined)}>
            Back
          </button>
        )}
        {mendable && (
          <Action class="primary" does={`Hand the failed landing to ${named(session)}`} run={handOver} failed={failure.report}>
            Hand to the agent
          </Action>
        )}
        {!job.value && !closed && (
          <Action class="primary" does={does} run={land} failed={failure.report}>
            {way === "pr" ? "Open a pull request" : push ? "Land and push" : "Land"}
          </Action>
        )}
        {succeeded && (
          <button type="button" class="button primary" onClick={() => go("s", id)}>
            Done
          </button>
        )}
      </div>
    </Sheet>
  );
}
