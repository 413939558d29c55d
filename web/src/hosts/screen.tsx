// The machines that run agents: how they stand, pairing one, and cutting one off.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { write } from "../data/http";
import { may } from "../data/role";
import { whyNoSandbox } from "../data/sandbox";
import { hosts, loaded } from "../data/store";
import type { Host, PairCode } from "../data/types";
import { Secret } from "../people/bits";
import { link } from "../router";
import { Action, Ago, Choice, Empty, Failure, Screen, useFailure } from "../ui/bits";
import { dots, plural } from "../ui/format";
import { Sheet } from "../ui/sheet";
import { Unreached } from "../ui/unreached";

type Pairing = { code: PairCode; before: string[] };

export function Hosts(): JSX.Element {
  const pairing = useSignal<Pairing | undefined>(undefined);
  const opened = useSignal("");
  const all = hosts.all();
  const shown = hosts.get(opened.value);
  const pair = async (): Promise<void> => {
    pairing.value = { code: await write("post", "/pair-codes"), before: all.map((host) => host.id) };
  };
  const tools = loaded.value && may("admin") && (
    <Action class="small primary" run={pair}>
      Pair
    </Action>
  );
  return (
    <Screen title="Hosts" tools={tools}>
      <Unreached />
      {loaded.value && all.length === 0 ? (
        <Empty icon="shell" title="No machine has joined">
          An admin can pair one with a single command.
        </Empty>
      ) : (
        <ul class="rows" aria-label="Hosts">
          {all.map((host) => (
            <li key={host.id}>
              <button type="button" class="row host" onClick={() => (opened.value = host.id)}>
                <span class={host.online ? "dot done" : "dot failed"} />
                <bdi class="title">{host.name}</bdi>
                <Presence host={host} />
                <bdi class="line">
                  {dots(
                    load(host),
                    host.agents.join(", ") || "no agent found",
                    host.sandbox?.available ? "sandbox" : "no sandbox",
                  )}
                </bdi>
                <Labels host={host} />
              </button>
            </li>
          ))}
        </ul>
      )}
      {pairing.value && <Pair {...pairing.value} onClose={() => (pairing.value = undefined)} />}
      {shown && <Details host={shown} onClose={() => (opened.value = "")} />}
    </Screen>
  );
}

const load = ({ sessions, max_sessions: most }: Host): string =>
  most ? `${sessions} of ${plural(most, "session")}${sessions >= most ? ", full" : ""}` : plural(sessions, "session");

function Presence({ host }: { host: Host }): JSX.Element {
  if (host.held) return <span class="state bad">held off</span>;
  return (
    <span class="state">
      {host.online ? "online" : "offline"}
      {!host.online && host.last_seen && (
        <>
          {" for "}
          <Ago at={host.last_seen} />
        </>
      )}
    </span>
  );
}

function Labels({ host }: { host: Host }): JSX.Element | null {
  if (!host.labels) return null;
  return (
    <span class="labels">
      {host.labels.map((label) => (
        <bdi key={label} class="tag">
          {label}
        </bdi>
      ))}
    </span>
  );
}

const shellWord = (word: string): string => (/^[\w:/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function Pair({ code, before, onClose }: Pairing & { onClose: () => void }): JSX.Element {
  const command = useSignal("service install host");
  const joined = hosts.all().find((host) => !before.includes(host.id));
  const until = new Date(code.expires_at).toLocaleTimeString([], { timeStyle: "short" });
  return (
    <Sheet title="Pair a host" onClose={onClose}>
      {joined ? (
        <p role="status">
          <bdi>{joined.name}</bdi> has joined.
        </p>
      ) : (
        <div class="fields">
          <Choice
            legend="Run it"
            value={command.value}
            onChange={(chosen) => (command.value = chosen)}
            options={[
              ["service install host", "As a service"],
              ["host", "In a terminal"],
            ]}
          />
          <Secret text={`reins ${command.value} --hub ${shellWord(code.url)} --code ${code.code}`}>
            Run this on a machine that has reins. It works once, until {until}.
          </Secret>
          {/^https?:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/.test(code.url) && (
            <small>
              Only the hub's own machine can reach that address. For others, start the hub with <code>--public-url</code>.
            </small>
          )}
        </div>
      )}
    </Sheet>
  );
}

function sandboxOf(host: Host): string {
  const missing = whyNoSandbox(host);
  return [
    missing ? `None. ${missing}` : "Available.",
    host.sandbox?.always && "Every session must have one.",
    host.sandbox?.guarded &&
      "It holds the hub's database or an admin's login, so only an admin may steer an agent that has none.",
  ]
    .filter(Boolean)
    .join(" ");
}

function Details({ host, onClose }: { host: Host; onClose: () => void }): JSX.Element {
  const failure = useFailure();
  const revoke = async (): Promise<void> => {
    const ends = host.sessions > 0 ? `, which ends ${plural(host.sessions, "session")}` : "";
    if (!confirm(`Revoke ${host.name}? It is cut off at once${ends}. To join again it needs a new code.`)) return;
    await write("post", "/hosts/{id}/revoke", { path: { id: host.id } });
    onClose();
  };
  const away = host.held
    ? "Held off. The hub was restored from a backup, and cannot tell whether this host was revoked since. Check the policy too before you let it in."
    : "Offline. Work for it waits.";
  const facts = {
    Status: host.online ? (host.trouble?.message ?? "Online") : away,
    Load: load(host),
    Labels: host.labels?.join(", "),
    Agents: host.agents.join(", ") || "None found",
    Sandbox: sandboxOf(host),
    Roots: host.roots.join("\n"),
    Allows: host.allow?.join(", "),
    Runs: host.plain ? "Protocol 9 alone, so it can do less" : dots(host.version && `reins ${host.version}`, host.os),
    Id: host.id,
  };
  return (
    <Sheet title={host.name} onClose={onClose}>
      <dl class="host-facts">
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>
                  <bdi>{value}</bdi>
                </dd>
              </div>
            ),
        )}
      </dl>
      <Failure text={failure.text} />
      <div class="buttons">
        {may("operator") && host.online && (
          <a class="button" href={link("sessions", "import", host.id)}>
            Import
          </a>
        )}
        {may("admin") && host.held && (
          <Action
            class="primary"
            does={`Let ${host.name} in`}
            failed={failure.report}
            run={() => write("post", "/hosts/{id}/admit", { path: { id: host.id } })}
          >
            Let it in
          </Action>
        )}
        {may("admin") && (
          <Action class="bad" does={`Revoke ${host.name}`} failed={failure.report} run={revoke}>
            Revoke
          </Action>
        )}
      </div>
    </Sheet>
  );
}
