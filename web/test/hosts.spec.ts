import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { look } from "./look";
import { bin, bubble, button, expect, Machine, says, send, sh, startUnconfined, test, transcript } from "./machine";

test("a host is paired, waited for and revoked", async ({ page, m }) => {
  m.useAgent();
  m.write(".reins/config.toml", 'host.allow = ["bypass"]');
  await m.up();
  const server = new Machine();
  await server.boot();
  const start = (...args: string[]) => spawn(join(bin, "reins"), args, { cwd: server.work, env: server.env, stdio: "ignore" });
  try {
    await m.open(page, "settings");
    await page.getByRole("link", { name: "Hosts" }).click();
    await button(page, "Pair").click();
    const sheet = page.getByRole("dialog");
    await expect(sheet).toContainText("reins service install host --hub");
    await look(page, "hosts-pair");
    await sheet.getByText("In a terminal").click();
    const pasted = (await sheet.getByText(/^reins host/).innerText()).split(" ").slice(1);
    let host = start(...pasted, "--name", "server", "--label", "gpu,linux", "--max-sessions", "1");
    await expect(sheet).toContainText("server has joined");
    await button(sheet, "Close").click();
    const row = page.getByRole("listitem").filter({ hasText: "server" });
    await expect(row).toContainText(/online.*0 of 1 session.*claude.*gpu.*linux/);

    await page.goto(`${m.url}#/new`);
    await expect(page.getByRole("radio", { name: "Bypass" })).toHaveCount(1);
    await page.getByText("server", { exact: true }).click();
    await expect(page.getByRole("radio", { name: "Plan" })).toHaveCount(1);
    await expect(page.getByRole("radio", { name: "Bypass" })).toHaveCount(0);

    host.kill("SIGKILL");
    await expect(page.getByText("The session starts when it is back")).toBeVisible();
    await page.getByLabel("What should the agent do?").fill(`Build it ${await server.script(sh("touch made"))}`);
    await startUnconfined(page);
    await expect(page.getByText("Waiting for the host")).toBeVisible();
    const session = page.url();
    await page.goto(`${m.url}#/hosts`);
    await expect(row).toContainText(/offline for.*1 of 1 session, full/);
    await look(page, "hosts");
    host = start("host");
    await m.settle(session.split("/").at(-1) ?? "", "needs_you");

    await row.getByRole("button").click();
    await expect(sheet).toContainText(server.work);
    await look(page, "hosts-details");
    const exited = once(host, "exit");
    page.once("dialog", (dialog) => dialog.accept());
    await button(sheet, "Revoke").click();
    await expect(row).toHaveCount(0);
    await exited;
    await page.goto(session);
    await expect(transcript(page)).toContainText("revoked the host server");
    await expect(page.getByText("can only be read")).toBeVisible();
    await look(page, "hosts-revoked");
  } finally {
    await server.shutDown();
  }
});

test("a conversation from the desk is imported, caught up with and carried on", async ({ page, m }) => {
  await m.up("--root", m.work);
  const atDesk = async (cwd: string, ...args: string[]) => {
    const running = promisify(execFile)(join(m.home, "bin/claude"), ["-p", ...args], { cwd, env: m.env });
    running.child.stdin?.end();
    await running;
  };
  await atDesk(m.repository("private"), "A secret plan");
  await atDesk(m.work, `Why does the build fail? ${await m.script(sh("ls"), says("A file is **missing**."))}`);
  await m.open(page, "sessions");
  await page.getByText("Import", { exact: true }).click();
  const rows = page.getByRole("list", { name: "Conversations" }).getByRole("listitem");
  await rows.last().getByRole("button").click();
  await expect(rows.last().getByRole("alert")).toContainText("outside the roots");
  await expect(rows.last()).not.toContainText("secret plan");
  await look(page, "import");
  await page.getByRole("button", { name: "Import Why does the build fail?" }).click();
  await expect(bubble(page, "Why does the build fail?")).toContainText("imported");
  await expect(transcript(page)).toContainText("A file is missing.");

  await atDesk(m.work, "--continue", "Which one?");
  await page.goBack();
  await page.getByRole("button", { name: "Catch up" }).click();
  await expect(bubble(page, "Which one?")).toBeVisible();
  await send(page, `Add it ${await m.script(says("Added."))}`);
  await expect(transcript(page)).toContainText("Added.");
  expect(await m.timesHeard("Which one?")).toBe(1);
  await look(page, "import-resumed");
});
