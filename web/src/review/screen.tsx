// A session's changes and files, and the comments on them that go to its agent.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { post } from "../data/outbox";
import { whyClosed } from "../data/sandbox";
import { saved } from "../data/saved";
import { isBusy, sessions } from "../data/store";
import type { Session } from "../data/types";
import { go, replace } from "../router";
import { BackToSession, Finding, Heading } from "../session/frame";
import { Choice, Section } from "../ui/bits";
import { Revealed } from "../ui/code";
import { TextBox } from "../ui/field";
import { named, plural } from "../ui/format";
import { OfflineBanner } from "../ui/freshness";
import { Icon } from "../ui/icons";
import { CheckSummary } from "../ui/job";
import { Landed } from "../ui/landed";
import { Sheet } from "../ui/sheet";
import { ChangedFiles } from "./changes";
import { CheckButton } from "./check";
import { type Comment, commentsOf, reviewPrompt, written } from "./comments";
import { FileView, Folder, Trail } from "./files";
import { followComments } from "./follow";
import { LandButton } from "./land";
import { CommentBox, stopWriting } from "./lines";
import { TurnList, TurnView } from "./turns";
import { UndoButton } from "./undo";

type Where = { view?: string; path?: string };

export function ReviewScreen({ id, ...where }: Where & { id: string }): JSX.Element {
  const session = sessions.get(id);
  if (session) return <Review session={session} {...where} />;
  return <Finding id={id} route="review" title="Review" />;
}

function Review({ session, view = "changes", path = "" }: Where & { session: Session }): JSX.Element {
  const { id } = session;
  const comments = commentsOf(id).value;
  const refreshes = useSignal(0);
  const sending = useSignal(false);
  // What a turn leaves is read again, also when the turn was too short to be seen at work.
  const reasons = [refreshes.value, isBusy(session) || session.last_seq];
  useLoaded((over) => followComments(id, over), [id], { reasons });
  // Reading a session has its check's result held against the files.
  useLoaded(async () => session.check && sessions.load(get("/sessions/{id}", { path: { id } })), [id], { reasons });
  useEffect(() => stopWriting, [view, path, sending.value]);
  const outdated = comments.filter((c) => c.outdated);
  const browsing = view === "files" || view === "file";
  const turn = view === "turn" ? Number(path) : undefined;
  const byTurn = view === "turns" || view === "turn";
  const landed = session.state === "ended" && session.job?.landing?.released ? session.job : undefined;
  const count = written(comments).length;
  const prepare = (): void => {
    commentsOf(id).value = written(comments);
    stopWriting();
    sending.value = true;
  };

  return (
    <>
      <header class="bar session-bar">
        <div class="column">
          <BackToSession id={id} />
          <Heading session={session} />
          <button
            type="button"
            class="button bare square"
            aria-label="Read again"
            title="Read again"
            onClick={() => refreshes.value++}
          >
            <Icon name="again" />
          </button>
        </div>
        <OfflineBanner />
      </header>
      <div class="scroll" key={`${view}/${path}`}>
        <div class="column review">
          <Choice
            legend="Show"
            compact
            value={browsing ? "files" : byTurn ? "turns" : view}
            onChange={(chosen) => replace("review", id, chosen)}
            options={[
              ["changes", "All changes"],
              ["uncommitted", "Uncommitted"],
              ["turns", "Turns"],
              ["files", "Files"],
            ]}
          />
          {outdated.length > 0 && !sending.value && (
            <Section title="Outdated comments">
              <Drafted session={id} comments={outdated} />
            </Section>
          )}
          {browsing && <Trail session={id} path={path} />}
          {view === "files" && <Folder session={id} path={path} reasons={reasons} />}
          {view === "file" && <FileView session={id} path={path} reasons={reasons} />}
          {view === "turns" && <TurnList session={id} reasons={reasons} />}
          {turn !== undefined && <TurnView session={id} number={turn} reasons={reasons} />}
          {!browsing && !byTurn && landed && <Landed job={landed} />}
          {!browsing && !byTurn && !landed && (
            <ChangedFiles session={id} base={view === "uncommitted" ? "HEAD" : undefined} reasons={reasons} />
          )}
        </div>
      </div>
      <footer class="column dock review-dock">
        {count > 0 && (
          <button type="button" class="button primary" onClick={prepare}>
            Send {plural(count, "comment")}…
          </button>
        )}
        {session.check && <CheckSummary result={session.check} />}
        <div class="review-actions">
          <CheckButton session={session} />
          <UndoButton session={session} from={turn} />
          <LandButton session={session} />
        </div>
      </footer>
      {sending.value && <Send session={session} onClose={() => (sending.value = false)} />}
    </>
  );
}

function Drafted({ session, comments }: { session: string; comments: Comment[] }): JSX.Element {
  return (
    <ul class="drafted">
      {comments.map((c) => (
        <li key={c.id}>
          <p class="path exact">
            <Revealed text={`${c.path}:${c.number}`} /> {c.removed && <span class="tag">removed</span>}{" "}
            {c.outdated && <span class="tag verdict-ask">outdated</span>}
          </p>
          <code class="exact">
            <Revealed text={c.quote.trim()} />
          </code>
          <CommentBox session={session} comment={c} />
        </li>
      ))}
    </ul>
  );
}

/** Shows every comment, at the number that its line has now. */
function Send({ session, onClose }: { session: Session; onClose: () => void }): JSX.Element {
  const comments = commentsOf(session.id);
  const note = saved(`draft ${session.id} note`, "");
  const ready = written(comments.value);
  const followed = useLoaded((over) => followComments(session.id, over), [session.id]);
  const closed = whyClosed(session);
  const checking = !followed.value && !followed.error;
  const send = (): void => {
    const body = { text: reviewPrompt(ready, note.value), literal: true };
    post(`Review comments to ${named(session)}`, { kind: "prompt", target: session.id, body, after: session.last_seq });
    comments.value = [];
    note.value = "";
    go("s", session.id);
  };
  return (
    <Sheet title="Your comments" onClose={onClose}>
      <Drafted session={session.id} comments={comments.value} />
      {followed.error && <p class="remark">The lines could not be checked, and may have moved. {followed.error}</p>}
      <TextBox label="Anything else, about all of it" rows={2} value={note.value} onInput={(text) => (note.value = text)} />
      {closed && <p class="remark">{closed}</p>}
      <div class="buttons">
        <button type="button" class="button primary" disabled={ready.length === 0 || checking || closed !== ""} onClick={send}>
          {isBusy(session) ? "Queue for the agent" : "Send to the agent"}
        </button>
      </div>
    </Sheet>
  );
}
