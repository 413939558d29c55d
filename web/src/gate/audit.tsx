// Who or which rule decided what.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { explain, get, getAll, type Query } from "../data/http";
import { hosts, loaded, sessions } from "../data/store";
import type { AuditCheck, AuditRow, Page } from "../data/types";
import { link } from "../router";
import { Action, Ago, Choice, CopyButton, Empty, say } from "../ui/bits";
import { saveAs } from "../ui/blob";
import { Output, Revealed } from "../ui/code";
import { dots, titleOf } from "../ui/format";
import { showJSON } from "../ui/json";
import { VerdictTag } from "./bits";

const filters: Record<string, Query> = {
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
  const page = useSignal<Page<AuditRow> | undefined>(undefined);
  const check = useSignal<AuditCheck | undefined>(undefined);
  const query = { ...filters[filter.value], session };
  useEffect(() => {
    let wanted = loaded.value;
    if (!wanted) return;
    get<Page<AuditRow>>("audit", { ...query, limit: 50 }).then(
      (first) => {
        if (wanted) page.value = first;
      },
      (error: unknown) => say(explain(error)),
    );
    return () => {
      wanted = false;
    };
  }, [filter.value, session, loaded.value]);

  const shown = page.value;
  const older = async (): Promise<void> => {
    const next = await get<Page<AuditRow>>("audit", { ...query, limit: 100, after: shown?.next });
    if (shown && page.value === shown) page.value = { ...next, items: [...shown.items, ...next.items] };
  };
  const download = async (): Promise<void> => {
    const rows = await getAll<AuditRow>("audit", { ...query, order: "oldest" });
    saveAs("audit.jsonl", new Blob(rows.map((row) => `${JSON.stringify(row)}\n`)));
  };

  return (
    <>
      <Choice
        legend={session ? `Of “${titleOf(sessions.get(session))}”` : "Show"}
        value={filter.value}
        onChange={(name) => (filter.value = name)}
        options={Object.keys(filters).map((name) => [name, name])}
      />
      <div class="audit-tools">
        <Action class="small" run={async () => (check.value = await get<AuditCheck>("audit/verify", {}, 300_000))}>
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
      {shown?.items.length === 0 && (
        <Empty icon="shield" title="Nothing on record">
          Every verdict, answer and change of access is kept here.
        </Empty>
      )}
      {shown && shown.items.length > 0 && (
        <ul class="rows">
          {shown.items.map((row) => (
            <Entry key={row.n} row={row} />
          ))}
        </ul>
      )}
      {shown?.next && (
        <Action class="wide" run={older}>
          Show older
        </Action>
      )}
    </>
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
