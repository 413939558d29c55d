// Who may use this hub: inviting people, their roles and devices, and removing them.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { getAll, write } from "../data/http";
import { info } from "../data/store";
import type { Invite, Role, Token, User } from "../data/types";
import { Action, Failure, Screen, useFailure } from "../ui/bits";
import { Missing } from "../ui/loaded";
import { Sheet } from "../ui/sheet";
import { Form, InviteLink, NameField, RoleChoice, useList } from "./bits";
import { isExpired, TokenRows } from "./tokens";

const owner = "owner";

function devices(tokens: Token[]): string {
  const n = tokens.filter((token) => !isExpired(token)).length;
  return n === 0 ? "not signed in" : n === 1 ? "1 device or token" : `${n} devices and tokens`;
}

export function People(): JSX.Element {
  const users = useList(() => getAll("/users"));
  const tokens = useList(() => getAll("/tokens"));
  const inviting = useSignal(false);
  const opened = useSignal("");
  const reload = async (): Promise<void> => {
    await Promise.all([users.again(), tokens.again()]);
  };
  const tokensOf = (user: User): Token[] => tokens.value?.filter((token) => token.user === user.name) ?? [];
  const shown = users.value?.find((user) => user.name === opened.value);
  const open = (user: User): void => {
    opened.value = user.name;
    void reload();
  };

  const invite = (
    <button type="button" class="button small primary" onClick={() => (inviting.value = true)}>
      Invite
    </button>
  );
  return (
    <Screen title="People" tools={invite}>
      {!users.value || !tokens.value ? (
        <Missing loaded={users.value ? tokens : users} />
      ) : (
        <ul class="rows" aria-label="People">
          {users.value.map((user) => (
            <li key={user.name} class="device">
              <div>
                <bdi class="title">{user.name}</bdi> {user.name === info.value?.user && <span class="tag">you</span>}
                <small>
                  {user.role} · {devices(tokensOf(user))}
                </small>
              </div>
              <button type="button" class="button small" aria-label={`Manage ${user.name}`} onClick={() => open(user)}>
                Manage
              </button>
            </li>
          ))}
        </ul>
      )}
      {inviting.value && <NewPerson onMade={reload} onClose={() => (inviting.value = false)} />}
      {shown && <Person user={shown} tokens={tokensOf(shown)} reload={reload} onClose={() => (opened.value = "")} />}
    </Screen>
  );
}

function NewPerson({ onMade, onClose }: { onMade: () => Promise<void>; onClose: () => void }): JSX.Element {
  const name = useSignal("");
  const role = useSignal<Role>("operator");
  const invite = useSignal<Invite | undefined>(undefined);
  const submit = async (): Promise<void> => {
    invite.value = await write("post", "/invites", { body: { user: name.value, role: role.value } });
    await onMade();
  };
  return (
    <Sheet title="Invite a person" onClose={onClose}>
      {invite.value ? (
        <InviteLink invite={invite.value} />
      ) : (
        <Form label="Make a link" does={`Invite ${name.value}`} submit={submit}>
          <NameField name={name} hint="Name, such as ann or ann@example.com" />
          <RoleChoice value={role.value} onChange={(chosen) => (role.value = chosen)} />
        </Form>
      )}
    </Sheet>
  );
}

type PersonProps = { user: User; tokens: Token[]; reload: () => Promise<void>; onClose: () => void };

function Person({ user, tokens, reload, onClose }: PersonProps): JSX.Element {
  const picked = useSignal<Role | undefined>(undefined);
  const role = picked.value ?? user.role;
  const invite = useSignal<Invite | undefined>(undefined);
  const { text: error, report: failed } = useFailure();
  const path = { name: user.name };
  const me = user.name === info.value?.user;
  const save = async (): Promise<void> => {
    if (!picked.value) return;
    if (me && !confirm("You will no longer be an admin. Only another admin can undo that.")) return;
    await write("patch", "/users/{name}", { path, body: { role: picked.value } });
    if (!me) await reload();
    picked.value = undefined;
  };
  const remove = async (): Promise<void> => {
    if (!confirm(`Remove ${user.name}? Every device and token of theirs is signed out at once. Their sessions go on.`)) return;
    await write("delete", "/users/{name}", { path });
    await reload();
    onClose();
  };

  return (
    <Sheet title={user.name} onClose={onClose}>
      {user.name === owner ? (
        <small>The hub's own machine is signed in as the owner, who is always an admin.</small>
      ) : (
        <RoleChoice value={role} onChange={(chosen) => (picked.value = chosen)} />
      )}
      {role !== user.role && (
        <Action class="primary" does={`Make ${user.name} ${role}`} failed={failed} run={save}>
          Make {role}
        </Action>
      )}
      {tokens.length > 0 && <TokenRows tokens={tokens} reload={reload} failed={failed} />}
      {invite.value && <InviteLink invite={invite.value} />}
      <Failure text={error} />
      <div class="buttons">
        <Action failed={failed} run={async () => (invite.value = await write("post", "/invites", { body: { user: user.name } }))}>
          Add a device
        </Action>
        {user.name !== owner && (
          <Action class="bad" does={`Remove ${user.name}`} failed={failed} run={remove}>
            Remove
          </Action>
        )}
      </div>
    </Sheet>
  );
}
