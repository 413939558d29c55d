// The conversations that Claude Code has kept on a machine, and bringing one in.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { getPage, write } from "../data/http";
import { useLoaded } from "../data/loader";
import { hosts } from "../data/store";
import type { Host, Page, Transcript } from "../data/types";
import { go, link, replace, route } from "../router";
import { Action, Ago, Choice, Empty, useFailure } from "../ui/bits";
import { size } from "../ui/format";
import { Shown } from "../ui/loaded";

const listPatience = 60_000;
const importPatience = 900_000;

export function Transcripts(): JSX.Element | null {
  const all = hosts.all();
  const host = hosts.get(route.value[2] ?? "") ?? all.find((h) => h.online) ?? all[0];
  if (!host) return null;
  return (
    <div class="transcripts">
      {all.length > 1 && (
        <Choice
          legend="Machine"
          value={host.id}
          onChange={(id) => replace("sessions", "import", id)}
          options={all.map((h) => [h.id, h.online ? h.name : `${h.name} (offline)`])}
        />
      )}
      {host.online ? (
        <Part key={host.id} host={host} />
      ) : (
        <Empty icon="alert" title={`${host.name} is offline`}>
          Its conversations are listed once it is back.
        </Empty>
      )}
    </div>
  );
}

/** One page of the list, and on request those after it. */
function Part({ host, after }: { host: Host; after?: string }): JSX.Element {
  const asked = useLoaded(
    () => getPage("/transcripts", { query: { host: host.id, limit: 30 }, timeout: listPatience }, after),
    [host.id, after],
  );
  const more = useSignal(false);
  const draw = ({ items, next }: Page<Transcript>): JSX.Element => (
    <>
      {items.length > 0 && (
        <ul class="rows" aria-label="Conversations">
          {items.map((t) => (
            <Row key={t.id + t.cwd} transcript={t} />
          ))}
        </ul>
      )}
      {items.length === 0 && !after && (
        <Empty icon="clock" title="Nothing to import">
          Conversations that Claude Code has had on <bdi>{host.name}</bdi> are listed here, to be carried on from anywhere.
        </Empty>
      )}
      {next && more.value && <Part host={host} after={next} />}
      {next && !more.value && (
        <button type="button" class="button" onClick={() => (more.value = true)}>
          Show older
        </button>
      )}
    </>
  );
  return <Shown loaded={asked} draw={draw} waiting="Asking the machine…" />;
}

function Row({ transcript: t }: { transcript: Transcript }): JSX.Element {
  const failure = useFailure();
  const title = t.title ?? t.id;
  const verb = t.newer ? "Catch up" : "Import";
  const bring = async (): Promise<void> => {
    failure.clear();
    const session = await write("post", "/transcripts/{id}/import", {
      path: { id: t.id },
      body: { host: t.host },
      timeout: importPatience,
    });
    go("s", session.id);
  };
  return (
    <li class="device">
      <div>
        <bdi class="title">{title}</bdi>
        <small>
          <bdi>{t.cwd || "unknown folder"}</bdi>
        </small>
        <small>
          <Ago at={t.updated_at} /> ago · {size(t.size)}
          {t.session && (t.newer ? " · has gone on since its import" : " · in reins")}
        </small>
        {failure.text && (
          <small class="bad" role="alert">
            {failure.text}
          </small>
        )}
      </div>
      {t.session && !t.newer ? (
        <a class="button small bare" href={link("s", t.session)} aria-label={`Open ${title}`}>
          Open
        </a>
      ) : (
        <Action class="small" label={`${verb} ${title}`} does={`${verb} “${title}”`} failed={failure.report} run={bring}>
          {verb}
        </Action>
      )}
    </li>
  );
}
