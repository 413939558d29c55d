// The parts that the People screen and a person's own devices share.
import { type Signal, useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { explain, getAll } from "../data/http";
import { may, roles } from "../data/role";
import { info } from "../data/store";
import type { Invite, Role } from "../data/types";
import { Choice, CopyButton, Failure, say } from "../ui/bits";

const meanings: Record<string, string> = {
  viewer: "Reads every session, and changes nothing.",
  operator: "Runs agents on every machine, and answers them.",
  admin: "Also manages people, machines and the policy.",
};

export function RoleChoice({ value, onChange }: { value: string; onChange: (role: Role) => void }): JSX.Element {
  return (
    <Choice
      legend="Role"
      value={value}
      onChange={(role) => onChange(role as Role)}
      options={roles.filter(may).map((role) => [role, role.charAt(0).toUpperCase() + role.slice(1)])}
    >
      <small>{meanings[value]}</small>
    </Choice>
  );
}

/** A list from the hub, and a function that reads it again. */
export function useList<T>(path: string): [Signal<T[]>, () => Promise<void>] {
  const items = useSignal<T[]>([]);
  const load = async (): Promise<void> => {
    items.value = await getAll<T>(path);
  };
  useEffect(() => {
    if (info.value) load().catch((error: unknown) => say(explain(error)));
  }, [info.value?.token, info.value?.role]);
  return [items, load];
}

/** Something that is shown only once. */
export function Secret({ text, children }: { text: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="panel">
      <p>{children}</p>
      <div class="code secret">
        <pre>{text}</pre>
        <CopyButton text={text} />
      </div>
    </div>
  );
}

export function InviteLink({ invite }: { invite: Invite }): JSX.Element {
  const until = new Date(invite.expires_at).toLocaleTimeString([], { timeStyle: "short" });
  return (
    <Secret text={invite.url}>
      This signs in {invite.added ? "a new user," : "one more device of"} <bdi>{invite.user}</bdi>, as {invite.role}. It works
      once, until {until}: in a browser, or with <code>reins login</code>.
    </Secret>
  );
}

type FormProps = { label: string; submit: () => Promise<unknown>; children: ComponentChildren };

/** A form that is sent once at a time, and shows why it was refused. */
export function Form({ label, submit, children }: FormProps): JSX.Element {
  const busy = useSignal(false);
  const error = useSignal("");
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (busy.value) return;
    busy.value = true;
    error.value = "";
    await submit().catch((failure: unknown) => (error.value = explain(failure)));
    busy.value = false;
  };
  return (
    <form class="fields" onSubmit={send}>
      {children}
      <Failure text={error.value} />
      <button type="submit" class="button primary" aria-busy={busy.value}>
        {label}
      </button>
    </form>
  );
}

export function NameField({ name, hint }: { name: Signal<string>; hint: string }): JSX.Element {
  return (
    <input
      aria-label="Name"
      placeholder={hint}
      autocapitalize="off"
      autocomplete="off"
      spellcheck={false}
      required
      pattern=".*\S.*"
      maxLength={64}
      value={name.value}
      onInput={(event) => (name.value = event.currentTarget.value)}
    />
  );
}
