// What a landing has done.
import type { JSX } from "preact";
import type { Job } from "../data/types";
import { Revealed } from "./code";

export function Landed({ job: { landing: l, check } }: { job: Job }): JSX.Element | null {
  if (!l) return null;
  const pr = l.pull_request;
  const pushed = l.remote ? `, and pushed to ${l.remote}` : "";
  const merged = l.empty ? `${l.base} has all its work already` : `Landed on ${l.base} as ${l.commit?.slice(0, 10)}`;
  const headline = <Revealed text={pr ? `Pull request ${pr.number} for ${l.base} is ${pr.state}` : merged + pushed} />;
  return (
    <div class="landed">
      <p class="good">
        {l.url ? (
          <a href={l.url} target="_blank" rel="noreferrer">
            {headline}
          </a>
        ) : (
          headline
        )}
        .
      </p>
      <p class="remark">
        {!l.empty && (check ? "The check passed. " : "The repository names no check, so none ran. ")}
        {l.behind && `The machine's own ${l.base} is behind, so pull there: ${l.behind.message} `}
        {l.released && "The worktree is released."}
        {l.kept && `The worktree stays: ${l.kept.message}`}
      </p>
    </div>
  );
}
