// The parts that the People screen and a person's own devices share.
import { type Signal, useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { attempt } from "../data/deeds";
import { type Loaded, useLoaded } from "../data/loader";
import { may, roles } from "../data/role";
import type { Invite, Role } from "../data/types";
import { Choice, CopyButton, Failure, useFailure } from "../ui/bits";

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

/** An admin is given everyone's rows, so a list is read again when that changes. */
export const useList = <T,>(load: () => Promise<T[]>): Loaded<T[]> => useLoaded(load, [], { reasons: [may("admin")] });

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

type FormProps = { label: string; does: string; submit: () => Promise<unknown>; children: ComponentChildren };

/** A form that is sent once at a time, and shows why it was refused. */
export function Form({ label, does, submit, children }: FormProps): JSX.Element {
  const busy = useSignal(false);
  const failure = useFailure();
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (busy.value) return;
    busy.value = true;
    failure.clear();
    await attempt(does, submit, failure.report);
    busy.value = false;
  };
  return (
    <form class="fields" onSubmit={send}>
      {children}
      <Failure text={failure.text} />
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
