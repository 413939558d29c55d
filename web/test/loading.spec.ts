// Every screen loads by one mechanism, which tries again and drops stale replies.
import type { Page } from "@playwright/test";
import { look } from "./look";
import { button, expect, sh } from "./machine";
import { test } from "./servers";

test.beforeEach(({ m }) => m.up());

const visit = (page: Page, route: string) => page.evaluate((hash) => (location.hash = hash), `#/${route}`);

test("every screen that was opened in an outage fills when it ends @full", async ({ page, m, relay }) => {
  m.write("work/notes.txt", "a line\n");
  const id = await m.run("Listing", [sh("ls -a")]);
  await m.settle(id, "done");
  const old = await m.run("Shelved", []);
  await m.settle(old, "done");
  await m.api("PATCH", `sessions/${old}`, { archived: true });
  await m.openAt(relay.url, page);
  const screens = {
    "gate/policy": "0 in force",
    "gate/audit": "ls -a",
    "gate/usage": "Sessions that used most",
    people: "owner you",
    settings: "this device",
    "search/listing": "Title Listing",
    "sessions/archived": "Shelved",
    "sessions/worktrees": "None yet",
    "sessions/import": "in reins",
    mesh: "Nobody is in the mesh",
    new: "Haiku",
    [`review/${id}`]: "a line",
    [`review/${id}/files`]: "notes.txt",
    [`s/${id}`]: "ls -a",
  };
  for (const [route, words] of Object.entries(screens)) {
    relay.cuts = "/api/";
    relay.cut.length = 0;
    await visit(page, route);
    await expect.poll(() => relay.cut.length).toBeGreaterThan(0);
    if (route === "gate/policy") await look(page, "loading-failed");
    relay.cuts = undefined;
    await expect.soft(page.getByRole("main"), route).toContainText(words);
  }
});

test("a screen that is open catches up with what changed in an outage", async ({ page, m, relay }) => {
  await m.openAt(relay.url, page, "people");
  await expect(page.getByRole("main")).toContainText("owner you");
  relay.cuts = "/api/";
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expect(page.getByText("No link to the hub")).toBeVisible();
  await m.api("POST", "invites", { user: "ann", role: "viewer" });
  relay.cuts = undefined;
  await expect(button(page, "Manage ann")).toBeVisible();
});

test("a terminal that was opened in an outage comes when it ends", async ({ page, m, relay }) => {
  const id = await m.run("Headless", []);
  await m.openAt(relay.url, page);
  relay.cuts = "/assets/screen-";
  await visit(page, `terminal/${id}`);
  await expect(page.getByText("could not be loaded")).toBeVisible();
  relay.cuts = undefined;
  await expect(page.getByRole("region", { name: "Terminal" })).toBeVisible();
});

test("a filter never shows the rows of another", async ({ page, m, relay }) => {
  await m.settle(await m.run("Listing", [sh("ls -a")]), "done");
  await m.openAt(relay.url, page, "gate", "audit");
  await expect(page.getByRole("main")).toContainText("ls -a");
  relay.cuts = "/audit";
  await page.getByLabel("Denied").check();
  await expect(page.getByRole("main")).toContainText("cannot be reached");
  await expect(page.locator(".entry")).toHaveCount(0);
  relay.cuts = undefined;
  await expect(page.getByText("Nothing on record")).toBeVisible();
});

test("a late replay or save leaves a newer draft alone", async ({ page, m, relay }) => {
  await m.settle(await m.run("Listing", [sh("ls -a")]), "done");
  await m.openAt(relay.url, page, "gate");
  const source = page.getByLabel("The policy, in TOML");
  const denying = (command: string) => `[[rule]]\naction = "deny"\ntool = "shell"\ncommand = "${command}"\n`;
  const late = async (path: string, name: string, newer: string) => {
    relay.holds = path;
    await button(page, name).click();
    await expect.poll(() => relay.held.length).toBe(1);
    await source.fill(newer);
    const reply = page.waitForResponse((response) => response.url().endsWith(path));
    relay.passHeld();
    await (await reply).finished();
    await expect(button(page, name)).toHaveAttribute("aria-busy", "false");
  };
  await source.fill(denying("ls *"));
  await late("/policy/replay", "Replay", denying("rm *"));
  await expect.soft(page.locator(".replay")).toHaveCount(0);
  await late("/policy", "Save", denying("mv *"));
  await expect(source).toHaveValue(denying("mv *"));
  expect((await m.api("GET", "policy")).text).toBe(denying("rm *"));
});
