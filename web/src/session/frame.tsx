// What the screens of one session share.
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { get } from "../data/http";
import { useLoaded } from "../data/loader";
import { sessions } from "../data/store";
import type { Session } from "../data/types";
import { link, replace } from "../router";
import { Empty, Place, Screen } from "../ui/bits";
import { titleOf } from "../ui/format";
import { Icon } from "../ui/icons";
import { Unreached } from "../ui/unreached";

/** Stands in for a screen until its session is loaded, or says that there is none. */
export function Finding({ id, route, title }: { id: string; route: string; title: string }): JSX.Element {
  const { value: found, refused } = useLoaded(() => sessions.load(get("/sessions/{id}", { path: { id } })), [id]);
  useEffect(() => {
    if (found && found.id !== id) replace(route, found.id); // the link had a prefix
  }, [found]);
  return (
    <Screen title={title}>
      <Unreached />
      {refused && (
        <Empty icon="alert" title="This session is not here">
          It may have been deleted.
          <a class="button" href={link("")}>
            Go to the inbox
          </a>
        </Empty>
      )}
    </Screen>
  );
}

export function Heading({ session }: { session: Session }): JSX.Element {
  return (
    <div class="heading">
      <h1>
        <bdi>{titleOf(session)}</bdi>
      </h1>
      <Place session={session} />
    </div>
  );
}

export function BackToSession({ id }: { id: string }): JSX.Element {
  return (
    <a class="button bare square" href={link("s", id)} aria-label="Back to the session">
      <Icon name="back" />
    </a>
  );
}
