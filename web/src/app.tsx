import type { JSX } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { may } from "./data/role";
import { signedOut } from "./data/signin";
import { connect, openAsks, refusal } from "./data/store";
import type { Role } from "./data/types";
import { GateScreen } from "./gate/screen";
import { Hosts } from "./hosts/screen";
import { MeshScreen } from "./mesh/screen";
import { People } from "./people/screen";
import { ReviewScreen } from "./review/screen";
import { link, route } from "./router";
import { Inbox } from "./screens/inbox";
import { NewSessionScreen } from "./screens/new";
import { RaceScreen } from "./screens/race";
import { Search } from "./screens/search";
import { SessionList, Sessions } from "./screens/sessions";
import { Settings } from "./screens/settings";
import { SignIn } from "./screens/signin";
import { SessionScreen } from "./session/screen";
import { LazyTerminal } from "./terminal/lazy";
import { Empty, Toast } from "./ui/bits";
import { Freshness } from "./ui/freshness";
import { Icon, type IconName } from "./ui/icons";
import { NotDone } from "./ui/notdone";
import { wide } from "./ui/page";

export function App(): JSX.Element {
  const [screen, code] = route.value;
  if (screen === "signin" || signedOut.value) return <SignIn code={screen === "signin" ? code : undefined} />;
  return <Shell />;
}

function Shell(): JSX.Element {
  useEffect(connect, []);
  const [screen = "", id = ""] = route.value;
  const waiting = openAsks.value.length;
  useEffect(() => {
    document.title = waiting ? `(${waiting}) reins` : "reins";
    navigator.setAppBadge?.(waiting).catch(() => {});
  }, [waiting]);

  return (
    <div class="shell" data-screen={screen}>
      <nav class="nav" aria-label="Main">
        {wide.value && (
          <div class="brand">
            <img src="icon.svg" alt="" width={24} height={24} />
            <strong>reins</strong>
            <Freshness />
          </div>
        )}
        <Tab to="" icon="inbox" label="Inbox" keys="i" count={waiting} active={screen === "" || screen === "ask"} />
        <Tab to="sessions" icon="list" label="Sessions" keys="s" active={screen === "sessions"} />
        {may("operator") && <Tab to="new" icon="plus" label="New" keys="n" active={screen === "new"} />}
        <Tab to="mesh" icon="mesh" label="Mesh" keys="m" active={screen === "mesh"} />
        <Tab to="search" icon="search" label="Search" keys="/" active={screen === "search"} />
        <Tab to="gate" icon="shield" label="Gate" keys="g" active={screen === "gate"} />
        <Tab to="settings" icon="sliders" label="Settings" keys="," active={["settings", "people", "hosts"].includes(screen)} />
        {wide.value && <SessionList current={["s", "review", "terminal"].includes(screen) ? id : undefined} />}
      </nav>
      <main>
        <Screen key={screen === "s" ? route.value.join("/") : screen} />
        <NotDone />
        <Toast />
      </main>
    </div>
  );
}

const needs = new Map<string | undefined, Role>([
  ["new", "operator"],
  ["people", "admin"],
  ["review", "operator"],
]);

function Screen(): JSX.Element {
  const [broken] = useErrorBoundary();
  const [screen, first = "", second] = route.value;
  if (broken || refusal.value) {
    return (
      <Empty icon="alert" title={broken ? "This screen could not be drawn" : "The hub refused this page"}>
        {broken ? String(broken) : refusal.value} <a href="./">Reload</a>
      </Empty>
    );
  }
  const need = needs.get(screen);
  if (need && !may(need)) {
    return (
      <Empty icon="shield" title={`This takes the role ${need}`}>
        An admin of this hub can change yours.
      </Empty>
    );
  }
  switch (screen) {
    case "s":
      return <SessionScreen id={first} around={Number(second) || undefined} />;
    case "review":
      return <ReviewScreen key={first} id={first} view={second} path={route.value[3]} />;
    case "terminal":
      return <LazyTerminal key={first} id={first} />;
    case "sessions":
      return <Sessions shown={first} />;
    case "race":
      return <RaceScreen key={first} id={first} />;
    case "new":
      return <NewSessionScreen />;
    case "mesh":
      return <MeshScreen space={first} shown={second} />;
    case "search":
      return <Search query={first} />;
    case "gate":
      return <GateScreen view={first} session={second} />;
    case "hosts":
      return <Hosts />;
    case "people":
      return <People />;
    case "settings":
      return <Settings />;
    default:
      return <Inbox wanted={screen === "ask" ? first : undefined} />;
  }
}

type TabProps = { to: string; icon: IconName; label: string; keys: string; active: boolean; count?: number };

function Tab({ to, icon, label, keys, active, count }: TabProps): JSX.Element {
  return (
    <a class="tab" href={link(to)} aria-current={active ? "page" : undefined} aria-keyshortcuts={keys}>
      <Icon name={icon} />
      <span>{label}</span>
      {count ? <b class="count">{count}</b> : null}
      <span class="hint" aria-hidden="true">
        {keys}
      </span>
    </a>
  );
}
