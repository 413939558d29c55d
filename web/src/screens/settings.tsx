import type { JSX } from "preact";
import { may } from "../data/role";
import { hosts, info } from "../data/store";
import { Devices } from "../people/tokens";
import { link } from "../router";
import { Choice, Screen, Section } from "../ui/bits";
import { shortcuts } from "../ui/keys";
import { theme, wide } from "../ui/page";
import { Notifications } from "./notifications";
import { Targets } from "./targets";

export function Settings(): JSX.Element {
  const all = hosts.all();
  return (
    <Screen title="Settings">
      <Section title="Account">
        <div class="rows device">
          <div>
            <bdi class="title">{info.value?.user ?? "\u00a0"}</bdi>
            <small>{info.value?.role ?? "\u00a0"}</small>
          </div>
          {may("admin") && (
            <a class="button small" href={link("people")}>
              People
            </a>
          )}
        </div>
      </Section>
      <Section title="Machines">
        <div class="rows device">
          <div>
            <bdi class="title">{all.map((host) => host.name).join(", ") || "\u00a0"}</bdi>
            <small>
              {all.filter((host) => host.online).length} of {all.length} online
            </small>
          </div>
          <a class="button small" href={link("hosts")}>
            Hosts
          </a>
        </div>
      </Section>
      <Section title="Notifications">
        <Notifications />
        <Targets />
      </Section>
      <Devices />
      <Section title="Appearance">
        <Choice
          legend="Theme"
          compact
          value={theme.value}
          onChange={(chosen) => (theme.value = chosen)}
          options={[
            ["system", "System"],
            ["light", "Light"],
            ["dark", "Dark"],
          ]}
        />
      </Section>
      {wide.value && (
        <Section title="Keys">
          <dl class="keys panel">
            {shortcuts.map(([keys, does]) => (
              <div key={keys}>
                <dt>
                  {keys.split(" ").map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dt>
                <dd>{does}</dd>
              </div>
            ))}
          </dl>
        </Section>
      )}
      <p class="about">
        reins {info.value?.version} · <a href="licenses.txt">Licences</a>
      </p>
    </Screen>
  );
}
