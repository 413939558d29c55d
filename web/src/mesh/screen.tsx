// The mesh, a space at a time: who is there, what they have said, and a composer.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { may } from "../data/role";
import type { Member } from "../data/types";
import { link, replace } from "../router";
import { Choice, Empty, Screen, Section } from "../ui/bits";
import { dots } from "../ui/format";
import { Missing } from "../ui/loaded";
import { MeshComposer } from "./composer";
import { defaultSpace, type Mesh, spacesOf, useMesh } from "./data";
import { Fates, Letter } from "./message";

export function MeshScreen({ space, shown = "" }: { space: string; shown?: string }): JSX.Element {
  const pages = useSignal(1);
  const loaded = useMesh({ space, shown, pages: pages.value });
  const mesh = loaded.value ?? loaded.former;
  const show = (inSpace: string, what: string): void => {
    pages.value = 1;
    replace("mesh", inSpace, what);
  };
  if (!mesh) {
    return (
      <Screen title="Mesh">
        <Missing loaded={loaded} />
      </Screen>
    );
  }
  if (mesh.members.length + mesh.messages.length === 0 && !mesh.shown) {
    return (
      <Screen title="Mesh">
        <Empty icon="mesh" title="Nobody is in the mesh">
          Agents that have a name can message each other. Give one to a new session, here or with reins run --name.
        </Empty>
      </Screen>
    );
  }

  const spaces = [...new Set([...spacesOf(mesh.members), mesh.space])];
  const members = mesh.members.filter((m) => (m.space ?? defaultSpace) === mesh.space);
  const channels = channelsOf(members, mesh);
  const roles = new Set(members.flatMap((m) => (m.role ? `@${m.role}` : [])));
  return (
    <Screen title="Mesh">
      {(spaces.length > 1 || mesh.space !== defaultSpace) && (
        <Choice
          legend="Space"
          value={space || mesh.space}
          onChange={(chosen) => show(chosen, "")}
          options={spaces.map((name) => [name, name])}
        />
      )}
      {members.length > 0 && <Members members={members} />}
      <Choice
        legend="Messages"
        value={shown}
        onChange={(what) => show(mesh.space, what)}
        options={[["", "All"], ["dead", "Dead letters"], ...channels.map((name): [string, string] => [name, name])]}
      />
      {loaded.value ? <Messages mesh={mesh} onMore={() => pages.value++} /> : <Missing loaded={loaded} />}
      {may("operator") && members.length > 0 && (
        <MeshComposer
          key={mesh.space}
          space={mesh.space}
          targets={[...members.map((m) => m.name), ...roles, ...channels]}
          usual={shown.startsWith("#") ? shown : ""}
          onSent={loaded.again}
        />
      )}
    </Screen>
  );
}

/** Those that are joined by name, or written to. A pattern is no place to write to. */
function channelsOf(members: Member[], { messages, shown }: Mesh): string[] {
  const joined = members.flatMap((m) => Object.keys(m.channels).map((name) => `#${name}`));
  return [...new Set([...joined, ...messages.map((m) => m.to), shown])].filter((name) => /^#[^*>]+$/.test(name)).sort();
}

const presences: Record<string, [dot: string, words: string]> = {
  idle: ["done", "Idle"],
  working: ["working", "Working"],
  waiting: ["needs_you", "Needs you"],
  offline: ["", "Offline"],
};

/** Past this many, those that are offline are folded away. */
const mostListed = 5;

function Members({ members }: { members: Member[] }): JSX.Element {
  const all = useSignal(false);
  const listed = members.filter((m) => all.value || members.length <= mostListed || m.presence !== "offline");
  const tools = listed.length < members.length && (
    <button type="button" class="button bare small" onClick={() => (all.value = true)}>
      Show {members.length - listed.length} offline
    </button>
  );
  return (
    <Section title="Who is there" tools={tools}>
      <ul class="rows">
        {listed.map((m) => {
          const [dot, words] = presences[m.presence] ?? ["", m.presence];
          const channels = Object.entries(m.channels).map(([name, mode]) =>
            mode === "normal" ? `#${name}` : `#${name} (${mode})`,
          );
          return (
            <li key={m.session}>
              <a class="row" href={link("s", m.session)} data-stop>
                <span class={`dot ${dot}`} />
                <span class="title">
                  {m.name} {m.role && <span class="tag">@{m.role}</span>}
                </span>
                <span class="state">{words}</span>
                {m.activity && <bdi class="line">{m.activity}</bdi>}
                <bdi class="line facts">
                  {dots(m.agent, m.host_name, m.attention !== "open" && m.attention, channels.join(" "))}
                </bdi>
              </a>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}

function Messages({ mesh: { messages, more, shown }, onMore }: { mesh: Mesh; onMore: () => void }): JSX.Element {
  if (messages.length === 0) return <p class="about">{shown === "dead" ? "No dead letters." : "No messages yet."}</p>;
  return (
    <>
      <ul class="rows" aria-label="Messages, newest first">
        {messages.map((message) => (
          <li key={message.id} class="letter">
            <Letter message={message} text={message.text} />
            <Fates message={message} />
          </li>
        ))}
      </ul>
      {more && (
        <button type="button" class="button wide" onClick={onMore}>
          Show older
        </button>
      )}
    </>
  );
}
