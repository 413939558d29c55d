// Where a new session works: in the folder itself, or in a worktree, which has a name and a base.
import type { JSX } from "preact";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { saved } from "../data/saved";
import { sessions } from "../data/store";
import type { Host, NewSession } from "../data/types";
import { Choice } from "../ui/bits";
import { titleOf } from "../ui/format";

const fillers = new Set("a an and can could for i in is it of on our please should so that the this to we with you".split(" "));

/** The first words of a task that say something, made unlike every name that is taken. */
export function suggestKey(task: string, taken: Set<string | undefined>): string {
  const start = task.slice(0, 500).toLowerCase().replace(/['’]/g, "");
  const words = (start.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? []).filter((word) => !fillers.has(word));
  const name = [...words.slice(0, 3).join("-")].slice(0, 30).join("").replace(/-$/, "");
  let key = name;
  for (let n = 2; name && taken.has(key); n++) key = `${name}-${n}`;
  return key;
}

export type WorkIn = {
  draw: JSX.Element;
  /** It changes with every choice. */
  chosen: string;
  /** What the request gets. A suggested name is kept from then on, so that a second try asks for the same. */
  settle: () => Pick<NewSession, "worktree" | "base">;
  pickWorktree: () => void;
  clear: () => void;
};

export function useWorkIn(host: Host, cwd: string, task: string): WorkIn {
  /** null is the folder itself, and an empty name takes the suggestion. A name that is in use joins that worktree. */
  const name = saved<string | null>("draft new worktree", null);
  const picked = saved<string>(`draft new base on ${host.id} in ${cwd}`, "");
  const wanted = name.value !== null;
  const load = async () =>
    wanted && host.online ? (await get("/worktrees/bases", { query: { host: host.id, cwd } })).items : [];
  const bases = useLoaded(load, [host.id, host.online, cwd, wanted]).value ?? [];

  const here = sessions.all().filter((s) => s.host === host.id && s.worktree_of === cwd);
  const kept = bases.filter((b) => b.name.startsWith("reins/")).map((b) => b.name.slice("reins/".length));
  const suggested = suggestKey(task, new Set([...here.map((s) => s.worktree), ...kept]));
  const key = name.value?.trim() || suggested;
  const sharer = here.find((s) => s.worktree === key);
  const current = bases.find((b) => b.current)?.name;
  const base = picked.value;
  const others = new Set([...bases.filter((b) => !b.current).map((b) => b.name), ...(base ? [base] : [])]);

  const draw = (
    <Choice
      legend="Work in"
      value={wanted ? "worktree" : "folder"}
      onChange={(where) => (name.value = where === "folder" ? null : "")}
      options={[
        ["folder", "The folder"],
        ["worktree", "A worktree"],
      ]}
    >
      {name.value !== null && (
        <div class="work-in">
          <input
            class="mono"
            aria-label="The worktree's name"
            placeholder={suggested || "A name, such as fix-login"}
            maxLength={200}
            autocapitalize="off"
            autocorrect="off"
            spellcheck={false}
            value={name.value}
            onInput={(event) => (name.value = event.currentTarget.value)}
          />
          {(!sharer || base) && others.size > 0 && (
            <label>
              From
              <select class="mono" value={base} onChange={(event) => (picked.value = event.currentTarget.value)}>
                <option value="">{current ?? "The last commit"}</option>
                {[...others].map((branch) => (
                  <option key={branch}>{branch}</option>
                ))}
              </select>
            </label>
          )}
          <small>
            {sharer
              ? `Shared with “${titleOf(sharer)}”.`
              : `A folder of its own, on the branch reins/${key || "NAME"}, from the last commit${base || current ? ` of ${base || current}` : ""}.`}
          </small>
        </div>
      )}
    </Choice>
  );
  return {
    draw,
    chosen: `${wanted && key} ${base}`,
    settle() {
      if (!wanted) return {};
      name.value = key;
      return { worktree: key, base: base || undefined };
    },
    pickWorktree() {
      name.value ??= "";
    },
    clear() {
      name.value = null;
      picked.value = "";
    },
  };
}
