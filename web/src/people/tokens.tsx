// Devices and tokens: listing, making and revoking them.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import type { Report } from "../data/deeds";
import { getAll, write } from "../data/http";
import { may } from "../data/role";
import { endSignIn } from "../data/signin";
import { info, time } from "../data/store";
import type { Invite, Role, Token } from "../data/types";
import { Action, Ago, Choice, Section } from "../ui/bits";
import { duration } from "../ui/format";
import { Shown } from "../ui/loaded";
import { now } from "../ui/page";
import { Sheet } from "../ui/sheet";
import { Form, InviteLink, NameField, RoleChoice, Secret, useList } from "./bits";

const day = 86_400_000;

export const isExpired = (token: Token): boolean => token.expires_at !== undefined && time(token.expires_at) <= now.value;

async function signOut(): Promise<void> {
  await write("post", "/signout");
  endSignIn();
  location.replace("./");
}

type RowsProps = { tokens: Token[]; reload: () => Promise<void>; failed?: Report };

export function TokenRows({ tokens, reload, failed }: RowsProps): JSX.Element {
  const revoke = async (token: Token): Promise<void> => {
    const local = token.kind === "local" ? " The command line there gets a new token when the hub restarts." : "";
    if (confirm(`Revoke ${token.name}? It is signed out at once.${local}`))
      await write("delete", "/tokens/{id}", { path: { id: token.id } }).then(reload);
  };
  return (
    <ul class="rows">
      {tokens.map((token) => {
        const mine = token.id === info.value?.token;
        return (
          <li key={token.id} class="device">
            <div>
              <bdi class="title">{token.name}</bdi> {mine && <span class="tag">this device</span>}
              <small>
                Added <Ago at={token.created_at} /> ago
                {token.last_used_at && (
                  <>
                    {" · used "}
                    <Ago at={token.last_used_at} /> ago
                  </>
                )}
              </small>
              <small>
                {token.role}
                {token.scope && <bdi> under {token.scope.under.join(", ")}</bdi>}
                {token.expires_at &&
                  (isExpired(token) ? " · expired" : ` · expires in ${duration(time(token.expires_at) - now.value)}`)}
              </small>
            </div>
            {(mine || may(token.role as Role)) && (
              <Action
                class="small"
                label={mine ? undefined : `Revoke ${token.name}`}
                does={mine ? "Sign out" : `Revoke ${token.name}`}
                failed={failed}
                run={mine ? signOut : () => revoke(token)}
              >
                {mine ? "Sign out" : "Revoke"}
              </Action>
            )}
          </li>
        );
      })}
    </ul>
  );
}

/** The signed-in person's own. */
export function Devices(): JSX.Element {
  const tokens = useList(() => getAll("/tokens"));
  const reload = tokens.again;
  const invite = useSignal<Invite | undefined>(undefined);
  const making = useSignal(false);
  const tools = may("operator") && (
    <span class="tools">
      <button type="button" class="button small bare" onClick={() => (making.value = true)}>
        New token
      </button>
      <Action class="small bare" run={async () => (invite.value = await write("post", "/invites"))}>
        Add a device
      </Action>
    </span>
  );
  return (
    <>
      <Section title="Devices and tokens" tools={tools}>
        {invite.value && <InviteLink invite={invite.value} />}
        <Shown
          loaded={tokens}
          draw={(all) => <TokenRows tokens={all.filter((token) => token.user === info.value?.user)} reload={reload} />}
        />
      </Section>
      {making.value && <NewToken onMade={reload} onClose={() => (making.value = false)} />}
    </>
  );
}

function NewToken({ onMade, onClose }: { onMade: () => Promise<void>; onClose: () => void }): JSX.Element {
  const name = useSignal("");
  const role = useSignal<Role>("operator");
  const use = useSignal("script");
  const folders = useSignal("");
  const days = useSignal("30");
  const made = useSignal<Token | undefined>(undefined);
  const submit = async (): Promise<void> => {
    const under = folders.value.split("\n").flatMap((line) => line.trim() || []);
    const rights = use.value === "ci" ? { role: "ci" as const, scope: { under } } : { role: role.value };
    const request = { name: name.value, ...rights, expires_in_ms: Number(days.value) * day || undefined };
    made.value = await write("post", "/tokens", { body: request });
    await onMade();
  };
  return (
    <Sheet title="New token" onClose={onClose}>
      {made.value ? (
        <Secret text={made.value.secret ?? ""}>
          Copy it now: it is shown only once. A script takes it in <code>REINS_TOKEN</code>.
        </Secret>
      ) : (
        <Form label="Make the token" does={`Make the token ${name.value}`} submit={submit}>
          <NameField name={name} hint="What it is for" />
          <Choice
            legend="For"
            value={use.value}
            onChange={(chosen) => (use.value = chosen)}
            options={[
              ["script", "A script"],
              ["ci", "CI"],
            ]}
          >
            {use.value === "ci" && <small>Starts sessions in these folders, and sees only those. It answers no ask.</small>}
          </Choice>
          {use.value === "ci" ? (
            <textarea
              aria-label="Folders"
              placeholder="Folders on your machines, one a line"
              autocapitalize="off"
              spellcheck={false}
              required
              rows={2}
              value={folders.value}
              onInput={(event) => (folders.value = event.currentTarget.value)}
            />
          ) : (
            <RoleChoice value={role.value} onChange={(chosen) => (role.value = chosen)} />
          )}
          <Choice
            legend="Expires"
            value={days.value}
            onChange={(chosen) => (days.value = chosen)}
            options={[
              ["1", "1 day"],
              ["30", "30 days"],
              ["365", "1 year"],
              ["0", "Never"],
            ]}
          />
        </Form>
      )}
    </Sheet>
  );
}
