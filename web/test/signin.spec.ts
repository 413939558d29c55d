import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { look } from "./look";
import { bubble, button, card, composer, expect, says, send, sh } from "./machine";
import { test } from "./servers";

test.beforeEach(({ m }) => m.up());

test("the cookie that another server on the machine is sent opens nothing", async ({ page, m, serve }) => {
  const id = await m.run("Notes", [says("Ready.")]);
  await m.open(page, "s", id);
  await page.getByLabel("Attach files").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("mine") });
  await expect(button(page, "Remove notes.txt")).toBeVisible();
  let cookie = "";
  const other = await serve((req, res) => {
    cookie ||= req.headers.cookie ?? "";
    res.end("a dev server");
  });
  await page.goto(`${other}api/v1/`);
  expect(cookie).toContain("reins_");
  for (const headers of [{ Cookie: cookie }, { Authorization: `Bearer ${cookie.split("=")[1]}` }]) {
    for (const path of ["sessions", "events", "relay", "blobs/0"]) {
      expect((await fetch(`${m.url}api/v1/${path}`, { headers })).status, path).toBe(401);
    }
  }

  await page.goto(`${m.url}#/s/${id}`);
  await send(page, "See the notes");
  await expect(bubble(page, "notes.txt")).toContainText("delivered");
  await look(page, "attachment");
  const saved = page.waitForEvent("download");
  await button(bubble(page, "notes.txt"), "notes.txt").click();
  expect(readFileSync(await (await saved).path(), "utf8")).toBe("mine");
});

test("what is unsent or drafted goes with its sign-in", async ({ page, m, relay }) => {
  const id = await m.run("Risky", [sh("touch made"), says("Done.")]);
  // On the hub's own machine, only an admin may steer a session that has no sandbox.
  const invite = async (user: string) => `${relay.url}#/signin/${(await m.api("POST", "invites", { user, role: "admin" })).code}`;
  await page.goto(await invite("ann"));
  await expect(card(page)).toBeVisible();
  await page.goto(`${relay.url}#/s/${id}`);
  await composer(page).fill("ann's draft");
  relay.cuts = "/answer";
  await expect(button(page, "Allow")).toBeEnabled();
  await button(page, "Allow").click();
  await expect(button(page, "Allow")).toHaveCount(0);
  await m.reins("users", "rm", "ann");
  await expect(page.getByRole("heading", { name: "Sign in to reins" })).toBeVisible();

  relay.cuts = undefined;
  await page.getByLabel("Sign-in link").fill(await invite("bob"));
  await button(page, "Sign in").click();
  await expect(composer(page)).toHaveValue("");
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toMatch(/unsent|ann's/);
  // What is unsent goes in order, so an answer of ann's would have come before this.
  await send(page, "bob's message");
  await expect.poll(async () => (await m.events(id, "prompt")).length).toBe(2);
  expect(await m.events(id, "answer")).toEqual([]);
  await expect(button(page, "Allow")).toBeVisible();
});

test("an invite asks before it replaces a sign-in, and then says who you are", async ({ page, context, m }) => {
  await m.signIn(page);
  const other = await context.newPage();
  await other.goto(`${m.url}#/settings`);
  await expect(other.getByRole("region", { name: "Account" })).toContainText("owner");
  const devices = async () => (await m.json("token", "ls")).filter(({ kind }) => kind === "device").map(({ user }) => user);
  const { url } = await m.api("POST", "invites", { user: "vic", role: "viewer" });

  await page.goto(url);
  await expect(page.getByText("This browser is signed in as owner (admin)")).toBeVisible();
  await look(page, "signin-replace");
  await button(page, "Stay signed in").click();
  await expect(page.getByText("Live", { exact: true })).toBeVisible();
  await page.goto(`${m.url}#/signin/wrong`);
  await button(page, "Use the link").click();
  await expect(page.getByRole("alert")).toContainText("wrong, used or expired");
  expect(await devices()).toEqual(["owner"]);

  await page.goto(url);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await button(page, "Use the link").click();
  for (const tab of [page, other]) await expect(tab.getByRole("region", { name: "Account" })).toContainText(/vic.*viewer/);
  await look(page, "signin-replaced");
  expect(await devices()).toEqual(["vic"]);
});

test("a policy is not saved over one that came meanwhile", async ({ page, m }) => {
  await m.reins("hosts", "revoke", "laptop"); // so that no host tells the page of the other save
  await m.open(page, "gate");
  const rule = (name: string) => `[[rule]]\nname = "${name}"\naction = "deny"\ntool = "shell"\ncommand = "${name} *"\n`;
  await page.getByLabel("The policy, in TOML").fill(rule("mine"));
  await m.api("PUT", "policy", { text: rule("theirs") });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Nothing was saved");
  await expect(page.getByRole("figure", { name: "Code" })).toContainText("theirs");
  await look(page, "policy-overtaken");
  expect((await m.api("GET", "policy")).text).toBe(rule("theirs"));

  await page.getByLabel("The policy, in TOML").fill(rule("mine") + rule("theirs"));
  await button(page, "I have read it").click();
  await button(page, "Save").click();
  await expect(page.getByText("2 in force")).toBeVisible();
});

test("a host that a restore holds off is let in", async ({ page, m }) => {
  await m.reins("db", "backup", "saved.db");
  await m.kill();
  for (const ending of ["", "-wal", "-shm"]) rmSync(join(m.home, `.reins/hub.db${ending}`), { force: true });
  await m.reins("db", "restore", "saved.db");
  await m.hub();
  await m.open(page);
  await expect(page.getByRole("region", { name: "Trouble" })).toContainText("laptop is held off");
  await look(page, "held-inbox");
  await page.getByRole("link", { name: "Hosts" }).click();
  await page.getByRole("button", { name: /laptop.*held off/ }).click();
  await look(page, "held-host");
  await button(page, "Let it in").click();
  await expect(page.getByRole("dialog")).toContainText("Offline");
  expect((await m.json("hosts"))[0].held).toBeUndefined();
});
