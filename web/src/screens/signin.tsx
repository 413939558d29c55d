import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { explain, get, signedOut, write } from "../data/http";
import { replace, route } from "../router";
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

export function SignIn({ code }: { code?: string }): JSX.Element {
  const typed = useSignal("");
  const error = useSignal("");
  const busy = useSignal(Boolean(code));

  async function signIn(linkOrCode: string): Promise<void> {
    busy.value = true;
    try {
      await write("POST", "signin", { code: linkOrCode.trim().split("/").at(-1), name: deviceName() }).catch(async (failure) => {
        // A used link does no harm on a device that is signed in already.
        await get("info").catch(() => Promise.reject(failure));
      });
      signedOut.value = false;
      if (route.value[0] === "signin") replace("");
    } catch (failure) {
      error.value = explain(failure);
    }
    busy.value = false;
  }
  useEffect(() => {
    if (code) void signIn(code);
  }, [code]);

  return (
    <main class="signin">
      <img src="icon.svg" alt="" width={56} height={56} />
      <h1>{busy.value ? "Signing in…" : "Sign in to reins"}</h1>
      {!busy.value && (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            void signIn(typed.value);
          }}
        >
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
