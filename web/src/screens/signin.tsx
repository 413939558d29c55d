import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { explain, get, write } from "../data/http";
import { beginSignIn, signedOut } from "../data/signin";
import type { Info } from "../data/types";
import { link, replace, route } from "../router";
import { Failure } from "../ui/bits";

/** A name that tells this device from the owner's others. */
function deviceName(): string {
  const agent = navigator.userAgent;
  const first = (names: Record<string, string>): string | undefined =>
    Object.entries(names).find(([mark]) => agent.includes(mark))?.[1];
  const system = first({ iPhone: "iPhone", iPad: "iPad", Android: "Android", Mac: "Mac", Windows: "Windows", Linux: "Linux" });
  const browser = first({
    Edg: "Edge",
    Firefox: "Firefox",
    FxiOS: "Firefox",
    CriOS: "Chrome",
    Chrom: "Chrome",
    Safari: "Safari",
  });
  return `${browser ?? "Browser"}${system ? ` on ${system}` : ""}`;
}

/** Spends an invite. The page then loads anew: where it was, or after a change of user on the screen that names them. */
async function signIn(linkOrCode: string, replacing: boolean): Promise<void> {
  const code = linkOrCode.trim().split("/").at(-1) ?? "";
  const token = await write("post", "/signin", { body: { code, name: deviceName() } });
  const next = replacing ? link("settings") : route.value[0] === "signin" ? link("") : location.hash || link("");
  await beginSignIn({ id: token.id, pageKey: token.page_key ?? "" }, next);
}

const explainSignIn = (failure: unknown): string =>
  failure instanceof DOMException && ["SecurityError", "QuotaExceededError"].includes(failure.name)
    ? "This browser lets reins store nothing, so it cannot stay signed in. Allow site data, and use a new link."
    : explain(failure);

export function SignIn({ code }: { code?: string }): JSX.Element {
  const typed = useSignal("");
  const error = useSignal("");
  const busy = useSignal(Boolean(code));
  const account = useSignal<Info | undefined>(undefined);

  async function attempt(step: () => Promise<void>): Promise<void> {
    busy.value = true;
    error.value = "";
    await step().catch((failure: unknown) => (error.value = explainSignIn(failure)));
    busy.value = false;
  }
  async function open(invite: string): Promise<void> {
    try {
      if (!signedOut.peek()) account.value = await get("/info");
    } catch (failure) {
      if (!signedOut.peek()) throw failure;
    }
    if (signedOut.peek()) await signIn(invite, false);
  }
  useEffect(() => {
    if (code) void attempt(() => open(code));
  }, [code]);

  const asking = !signedOut.value && account.value;
  const submit = (event: Event): void => {
    event.preventDefault();
    void attempt(() => (asking ? signIn(typed.value || (code ?? ""), true) : open(typed.value)));
  };
  return (
    <main class="signin">
      <img src="icon.svg" alt="" width={56} height={56} />
      <h1>{busy.value ? "Signing in…" : asking ? "You are signed in already" : "Sign in to reins"}</h1>
      {!busy.value && asking && (
        <form onSubmit={submit}>
          <p>
            This browser is signed in as <bdi class="user">{asking.user}</bdi> ({asking.role}). Using the link ends that, with its
            drafts, unsent messages and notifications.
          </p>
          <Failure text={error.value} />
          <button type="button" class="button primary" onClick={() => replace("")}>
            Stay signed in
          </button>
          <button type="submit" class="button">
            Use the link
          </button>
        </form>
      )}
      {!busy.value && !asking && (
        <form onSubmit={submit}>
          <p>
            Run <code>reins invite</code> on the hub's machine, or ask an admin for an invite. Open the link, or paste it here.
          </p>
          <Failure text={error.value} />
          <input
            aria-label="Sign-in link"
            placeholder="Sign-in link"
            autocapitalize="off"
            autocomplete="off"
            required
            value={typed.value}
            onInput={(event) => (typed.value = event.currentTarget.value)}
          />
          <button type="submit" class="button primary">
            Sign in
          </button>
        </form>
      )}
    </main>
  );
}
