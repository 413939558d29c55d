// Who or which rule decided what.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { get, getResponse, type Query } from "../data/http";
import { usePages } from "../data/loader";
import { hosts, sessions } from "../data/store";
import type { AuditCheck, AuditRow } from "../data/types";
import { link } from "../router";
import { Action, Ago, Choice, CopyButton, Empty } from "../ui/bits";
import { saveAs } from "../ui/blob";
import { Output, Revealed } from "../ui/code";
import { dots, titleOf } from "../ui/format";
import { showJSON } from "../ui/json";
import { Shown } from "../ui/loaded";
import { VerdictTag } from "./bits";

const filters: Record<string, Query<"/audit">> = {
  All: {},
  Denied: { action: "deny" },
  Answers: { kind: "answer" },
  Verdicts: { kind: "verdict" },
  Policy: { kind: "policy" },
  Modes: { kind: "mode" },
  People: { kind: "user" },
  Tokens: { kind: "token" },
};

export function AuditView({ session }: { session?: string }): JSX.Element {
  const filter = useSignal("All");
  const check = useSignal<AuditCheck | undefined>(undefined);
  const query = { ...filters[filter.value], session };
  const rows = usePages("/audit", { query: { ...query, limit: 50 } });
  // The hub writes the file, as the hashes are of bytes that parsing would not keep.
  const download = async (): Promise<void> => saveAs("audit.jsonl", await (await getResponse("/audit/export", { query })).blob());

  return (
    <>
      <Choice
        legend={session ? `Of “${titleOf(sessions.get(session))}”` : "Show"}
        value={filter.value}
        onChange={(name) => (filter.value = name)}
        options={Object.keys(filters).map((name) => [name, name])}
      />
      <div class="audit-tools">
        <Action class="small" run={async () => (check.value = await get("/audit/verify", { timeout: 300_000 }))}>
          Verify the chain
        </Action>
        <Action class="small" run={download}>
          Export
        </Action>
      </div>
      {check.value && (
        <div class="panel" role="status">
          <p class={check.value.ok ? "good" : "bad"}>
            {check.value.ok
              ? `All ${check.value.rows} rows are sound. Keep this head elsewhere:`
              : `${check.value.problem} The last sound head:`}
          </p>
          <div class="code">
            <pre>{check.value.head}</pre>
            <CopyButton text={check.value.head} />
          </div>
        </div>
      )}
      <Shown loaded={rows} draw={({ items }) => <Entries rows={items} />} />
      {rows.value?.next && (
        <Action class="wide" run={rows.more}>
          Show older
        </Action>
      )}
    </>
  );
}

function Entries({ rows }: { rows: AuditRow[] }): JSX.Element {
  if (rows.length === 0) {
    return (
      <Empty icon="shield" title="Nothing on record">
        Every verdict, answer and change of access is kept here.
      </Empty>
    );
  }
  return (
    <ul class="rows">
      {rows.map((row) => (
        <Entry key={row.n} row={row} />
      ))}
    </ul>
  );
}

function Entry({ row }: { row: AuditRow }): JSX.Element {
  const open = useSignal(false);
  const who = row.by
    ? `${row.by}${row.device ? ` (${row.device})` : ""}`
    : row.rule
      ? `rule ${row.rule}`
      : row.kind === "verdict" && "no rule";
  return (
    <li>
      <details class="entry" onToggle={(event) => (open.value = event.currentTarget.open)}>
        <summary data-stop>
          <VerdictTag action={row.action} />
          <bdi class="title path">{row.summary ? <Revealed text={row.summary} /> : (row.tool ?? row.kind)}</bdi>
          <Ago at={row.at} />
          <bdi class="place">{dots(row.kind, who, row.tool, hosts.get(row.host ?? "")?.name)}</bdi>
        </summary>
        {open.value && (
          <div class="entry-body">
            <p class="note">
              Row {row.n}, {new Date(row.at).toLocaleString()}.{" "}
              {row.session && row.input !== undefined && <a href={link("s", row.session)}>Open the session</a>}
            </p>
            {row.input === undefined ? (
              <p class="note">Its input was erased with its session.</p>
            ) : (
              <Output text={showJSON(row.input)} />
            )}
          </div>
        )}
      </details>
    </li>
  );
}
