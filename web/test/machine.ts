// A test's own computer: a scratch home, a repository, a scripted model, the real Claude Code and the built reins.
import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

export const root = resolve(import.meta.dirname, "../..");
export const bin = join(root, ".tools", "test-bin");

const pinned = (name: string) =>
  readFileSync(join(root, "internal/testkit/testkit.go"), "utf8").match(`${name}Version = "(.*)"`)?.[1];
const claude = join(root, ".tools", `claude-code-${pinned("Claude")}`, "bin", "claude");
const codex = join(root, ".tools", `codex-${pinned("Codex")}`, "bin", "codex");
const gemini = join(root, ".tools", `gemini-${pinned("Gemini")}`, "bin", "gemini");
export const vite = join(root, ".tools", `vite-${pinned("Vite")}`, "bin", "vite");

export type Block = {
  text?: string;
  chunks?: string[];
  thinking?: string;
  tool?: string;
  input?: object;
  freeform?: string;
  hold?: string;
  status?: number;
};

export const shell = (command: string, description?: string): Block => ({ tool: "Bash", input: { command, description } });

export const sh = (command: string): Block[] => [shell(command)];
export const says = (text: string): Block[] => [{ text }];

export const button = (scope: Page | Locator, name: string) => scope.getByRole("button", { name, exact: true });
export const card = (page: Page, name = "") => page.getByRole("article", { name });
export const transcript = (page: Page) => page.getByRole("region", { name: "Transcript" });
export const composer = (page: Page) => page.getByRole("textbox", { name: "Message" });
export const bubble = (page: Page, text: string) => page.locator(".mine", { hasText: text });

export async function send(page: Page, text: string) {
  await composer(page).fill(text);
  await button(page, "Send").click();
}

/** Starts the session of the New screen without the sandbox, in which there would be no approvals to test. */
export async function startUnconfined(page: Page) {
  await page.getByLabel("No sandbox").check();
  await button(page, "Start").click();
}

/** Playwright keeps every page in front, so a page is told that it is not. */
export const setHidden = (page: Page, hidden: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);

/** A port below those that the system hands to clients, so that it stays free while its server restarts. */
export async function freePort() {
  for (;;) {
    const port = 12_000 + 1000 * base.info().parallelIndex + Math.floor(Math.random() * 1000);
    const server = createServer().listen(port, "127.0.0.1");
    const free = await once(server, "listening").catch(() => false);
    await new Promise((closed) => server.close(closed));
    if (free) return port;
  }
}

export class Machine {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "reins-")));
  readonly work = this.repository("work");
  env: Record<string, string> = {};
  port = 0;
  /** What `reins up` printed. */
  greeting = "";
  private model = spawn(join(bin, "model"), { stdio: ["pipe", "pipe", "inherit"] });
  private controls = "";
  private daemon?: ChildProcess;

  async boot() {
    if (!existsSync(claude)) throw new Error("Claude Code is not installed: run make tools");
    const [modelURL, controls] = String((await once(this.model.stdout, "data"))[0])
      .trim()
      .split(" ");
    this.controls = controls;
    this.port = await freePort();
    this.useAgent(claude);
    this.env = {
      HOME: this.home,
      TMPDIR: this.home,
      PATH: `${this.home}/bin:/usr/bin:/bin`,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      ANTHROPIC_BASE_URL: modelURL,
      ANTHROPIC_API_KEY: "dummy-key",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
    };
  }

  get url() {
    return `http://127.0.0.1:${this.port}/`;
  }

  /** The stand-in is for load: "go N GAP_MS PAD" prints N messages. */
  useAgent(path = join(bin, "claude")) {
    mkdirSync(join(this.home, "bin"), { recursive: true });
    rmSync(join(this.home, "bin/claude"), { force: true });
    symlinkSync(path, join(this.home, "bin/claude"));
  }

  /** Puts the real Codex on the PATH, set to use the scripted model under a name that decides its tools. */
  addCodex(model = "gpt-5.5") {
    symlinkSync(codex, join(this.home, "bin/codex"));
    this.env.SCRIPTED_KEY = "dummy-key";
    this.write(
      ".codex/config.toml",
      `model = "${model}"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false, daemon_auto_start = false}
model_providers.scripted = {name = "scripted", base_url = "${this.env.ANTHROPIC_BASE_URL}/v1", wire_api = "responses", env_key = "SCRIPTED_KEY"}
`,
    );
  }

  /** Puts the real Gemini CLI on the PATH, set to use the scripted model. */
  addGemini() {
    symlinkSync(gemini, join(this.home, "bin/gemini"));
    symlinkSync(process.execPath, join(this.home, "bin/node"));
    Object.assign(this.env, { GOOGLE_GEMINI_BASE_URL: this.env.ANTHROPIC_BASE_URL, GEMINI_API_KEY: "dummy-key" });
    const settings = {
      security: { auth: { selectedType: "gemini-api-key" } },
      model: { name: "gemini-2.5-flash" },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    };
    this.write(".gemini/settings.json", JSON.stringify(settings));
  }

  repository(name: string, branch = "main") {
    const path = join(this.home, name);
    execFileSync("git", ["init", "--quiet", "-b", branch, path], { env: { HOME: this.home, PATH: "/usr/bin:/bin" } });
    return path;
  }

  write(name: string, content: string | Buffer) {
    const path = join(this.home, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o700 });
    return path;
  }

  read(name: string) {
    return existsSync(join(this.home, name)) ? readFileSync(join(this.home, name), "utf8") : undefined;
  }

  up(...args: string[]) {
    return this.serve("reins run", "up", "--name", "laptop", ...args);
  }

  hub() {
    return this.serve("#/signin/", "hub");
  }

  private async serve(greeting: string, ...args: string[]) {
    const all = [...args, "--listen", `127.0.0.1:${this.port}`];
    const daemon = spawn(join(bin, "reins"), all, { cwd: this.work, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.daemon = daemon;
    this.greeting = "";
    daemon.stdout.on("data", (data) => (this.greeting += data));
    await expect.poll(() => this.greeting, { intervals: [20] }).toContain(greeting);
  }

  /** Runs `reins demo`, points this machine's commands at it, and returns its sign-in link. */
  async demo() {
    this.daemon = spawn(join(bin, "reins"), ["demo"], { cwd: this.work, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.daemon.stdout?.on("data", (data) => (this.greeting += data));
    await expect.poll(() => this.greeting, { intervals: [20] }).toContain("Ctrl-C");
    this.env.REINS_HOME = this.greeting.match(/REINS_HOME=(\S+)/)?.[1] ?? "";
    return this.greeting.match(/http:\S+/)?.[0] ?? "";
  }

  async kill() {
    this.daemon?.kill("SIGKILL");
    if (this.daemon) await once(this.daemon, "exit");
  }

  /** Returns the trimmed stdout. It throws unless the command exits 0. */
  async reins(...args: string[]) {
    return (
      await promisify(execFile)(join(bin, "reins"), args, { cwd: this.work, env: this.env, maxBuffer: 1 << 28 })
    ).stdout.trim();
  }

  async json(...args: string[]) {
    return JSON.parse(await this.reins(...args, "--json"));
  }

  /** Calls the API as the owner. */
  async api(method: string, path: string, body?: object) {
    const { url, token } = JSON.parse(this.read(".reins/login.json") ?? "");
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(`${url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    expect(response.ok, `${method} ${path} gave ${response.status}`).toBe(true);
    return response.status === 204 ? undefined : response.json();
  }

  /** Returns the marker that makes the model take these steps. */
  async script(...steps: Block[][]) {
    return (await fetch(`${this.controls}/script`, { method: "POST", body: JSON.stringify(steps) })).text();
  }

  /** From now on the model answers "ok" in every conversation that has had a script. */
  async forget() {
    await fetch(`${this.controls}/forget`, { method: "POST" });
  }

  async release(hold: string) {
    await fetch(`${this.controls}/release/${hold}`, { method: "POST" });
  }

  /** The last request of an agent's loop, which holds the whole conversation. */
  async heard() {
    return (await (await fetch(`${this.controls}/requests`)).json()).findLast((request) => request.Main);
  }

  /** How often these words are in the conversation that the model last got. */
  async timesHeard(words: string) {
    const { Body } = await this.heard();
    return JSON.stringify(Body.messages ?? Body.input).split(words).length - 1;
  }

  async events(session: string, kind: string) {
    return (await this.api("GET", `sessions/${session}/events?last=1000`)).items.filter((event) => event.kind === kind);
  }

  /** Claude names its plan's file in the first request of a session in plan mode. */
  async planFile() {
    return join(this.home, JSON.stringify((await this.heard()).Body).match(/\.claude\/plans\/[\w-]+\.md/)?.[0] ?? "");
  }

  /** Starts a session from the command line, and returns its id. */
  async run(title: string, steps: Block[][], ...args: string[]) {
    return this.reins("run", "--detach", "--title", title, ...args, `${title} ${await this.script(...steps)}`);
  }

  async settle(session: string, status: string) {
    await expect.poll(async () => (await this.api("GET", `sessions/${session}`)).status, { intervals: [100] }).toBe(status);
  }

  async signIn(page: Page, base = this.url) {
    await page.goto(`${base}#/signin/${(await this.api("POST", "invites")).code}`);
    await expect(page.getByText("Live", { exact: true })).toBeVisible();
  }

  /** Signs in, and opens a route of the app. */
  open(page: Page, ...route: string[]) {
    return this.openAt(this.url, page, ...route);
  }

  /** The same by way of another address, such as a relay's. */
  async openAt(base: string, page: Page, ...route: string[]) {
    await this.signIn(page, base);
    await page.goto(`${base}#/${route.join("/")}`);
  }

  async shutDown() {
    await this.reins("down");
    this.model.stdin.end();
    rmSync(this.home, { recursive: true, force: true });
  }
}

export const test = base.extend<{ m: Machine }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the pattern for the fixtures that this one needs
  m: async ({}, use) => {
    const m = new Machine();
    await m.boot();
    await use(m);
    await m.shutDown();
  },
  // Every test also checks that the page threw nothing, broke no policy and reached no other machine.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on("request", (request) => /^(blob:)?\w+:\/\/127\.0\.0\.1[:/]/.test(request.url()) || faults.push(request.url()));
    await use(page);
    expect(faults).toEqual([]);
  },
});

export { expect };
