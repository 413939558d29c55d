import type { Page } from "@playwright/test";
import { bubble, button, card, composer, expect, says, send, setHidden, sh, transcript } from "./machine";
import { test } from "./servers";

const banner = (page: Page) => page.getByText("No link to the hub");
const live = (page: Page) => page.getByText("Live", { exact: true });
const messages = (page: Page) => page.locator(".item-message");
const numbers = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => `line ${from + i}`);
const blocks = (from: number, to: number) => numbers(from, to).map((text) => ({ text }));

test("S2: a stream that died in silence is replaced", async ({ page, m, relay }) => {
  await m.up();
  const id = await m.run("Fifty", [[...blocks(0, 1), { hold: "asleep" }, ...blocks(1, 51)]]);
  await m.openAt(relay.url, page, "s", id);
  await expect(messages(page)).toHaveText(numbers(0, 1));
  await expect.poll(() => relay.seen.join()).toContain(`${id}/events?after=`);

  relay.swallow();
  relay.stalls = true;
  await m.release("asleep");
  await m.settle(id, "done");
  await setHidden(page, false);
  await expect(banner(page)).toBeVisible();
  await expect(page.getByText(/^\d+s old$/)).toBeVisible();
  await expect.poll(() => relay.stalled.join()).toContain(`${id}/events?after=`);
  await expect(messages(page)).toHaveText(numbers(0, 1));

  relay.stalls = false;
  await expect(messages(page)).toHaveText(numbers(0, 51));
  await expect(live(page)).toBeVisible();
  await expect(banner(page)).toHaveCount(0);

  // With no help from the page's coming to the front, silence alone is noticed.
  await page.clock.install();
  await page.reload();
  await expect(live(page)).toBeVisible();
  relay.swallow();
  await m.api("PATCH", `sessions/${id}`, { title: "Renamed" });
  await page.clock.fastForward(36_000);
  await expect(page.getByRole("heading", { name: "Renamed" })).toBeVisible();
});

test("S3: a reconnection drops no row", async ({ page, m, relay }) => {
  m.useAgent(); // twenty agents are load
  await m.up();
  const ids: string[] = [];
  for (let i = 0; i < 20; i++) ids.push((await m.api("POST", "sessions", { cwd: m.work, title: `row ${i}` })).id);
  await m.openAt(relay.url, page, "sessions");
  const rows = page.locator(".row");
  await expect(rows).toHaveCount(20);
  const meanwhile = async (change: () => Promise<unknown>) => {
    relay.cuts = "/api/v1/events";
    await setHidden(page, false);
    await expect(live(page)).toHaveCount(0);
    await change();
    relay.cuts = undefined;
    await expect(live(page)).toBeVisible();
  };
  await meanwhile(() => m.api("PATCH", `sessions/${ids[3]}`, { title: "changed" }));
  await expect(rows.filter({ hasText: "changed" })).toHaveCount(1);
  await expect(rows).toHaveCount(20);
  await meanwhile(async () => {});
  await expect(rows).toHaveCount(20);
  await m.settle(ids[3], "done");
  await meanwhile(() => m.api("DELETE", `sessions/${ids[3]}`));
  await expect(rows).toHaveCount(19);
});

test("S19: under /reins/, behind a proxy that buffers", async ({ page, m, relay }) => {
  relay.buffers = true;
  const url = `${relay.url}reins/`;
  await m.up("--public-url", url);
  const missing: string[] = [];
  page.on("response", (response) => response.status() >= 400 && missing.push(response.url()));
  await page.goto((await m.reins("invite")).match(/http\S+/)?.[0] ?? "");
  await expect(live(page)).toBeVisible();

  await m.run("Proxied", [sh("touch made"), says("```go\nfunc main() {}\n```")]);
  await card(page).getByRole("link").click();
  await button(page, "Allow").click();
  await expect(page.locator(".hljs-keyword")).toHaveText("func");
  expect(m.read("work/made")).toBe("");
  expect(await page.evaluate(async () => (await navigator.serviceWorker.ready).scope)).toBe(url);
  expect(relay.seen.filter((path) => !path.startsWith("/reins/"))).toEqual([]);
  expect(relay.seen.join()).toContain("wait=20");
  expect(missing).toEqual([]);
});

test("a hub killed mid-stream loses and doubles nothing", async ({ page, m }) => {
  await m.up();
  const id = await m.run("Numbers", [[...blocks(0, 10), { hold: "a" }, ...blocks(10, 60), { hold: "b" }, ...blocks(60, 80)]]);
  await m.open(page, "s", id);
  await expect(messages(page)).toHaveText(numbers(0, 10));
  await m.release("a");
  await m.kill();
  await m.release("b");
  await expect(banner(page)).toBeVisible();
  await m.up();
  await expect(page.locator(".status")).toContainText("Done");
  await expect(messages(page)).toHaveText(numbers(0, 80));
  await expect(page.locator(".writing")).toHaveCount(0);
  await expect(banner(page)).toHaveCount(0);
});

test("what is unsent or half written outlives a reload without the hub", async ({ page, m }) => {
  await m.up();
  const options = ["Red", "Blue"].map((label) => ({ label, description: "" }));
  const questions = ["Walls?", "Doors?"].map((question) => ({ question, header: "Paint", multiSelect: false, options }));
  await m.run("Form", [[{ tool: "AskUserQuestion", input: { questions } }]]);
  const id = await m.run("Command", [sh("echo once >> made")]);
  await m.open(page);
  await page.evaluate(() => navigator.serviceWorker.ready);
  await card(page, "Form").getByLabel("Blue").first().check();
  await page.getByLabel("Your own answer to: Doors?").fill("half a thou");
  await card(page, "Run a command").getByRole("link").click();
  await expect(button(page, "Allow")).toBeEnabled();

  await m.kill();
  await button(page, "Allow").click();
  await expect(card(page)).toContainText("Not sent yet");
  await send(page, "UNSENT-WORDS");
  await expect(bubble(page, "UNSENT-WORDS")).toContainText("not sent yet");
  await page.reload();
  await expect(page.getByText("2 unsent answers or messages are kept")).toBeVisible();
  await m.up();
  await expect(bubble(page, "UNSENT-WORDS")).toHaveText(/delivered/);
  await m.settle(id, "done");
  expect(m.read("work/made")).toBe("once\n");
  expect(await m.timesHeard("UNSENT-WORDS")).toBe(1);

  await page.getByLabel("Attach files").setInputFiles(m.write("notes.txt", "ATTACHED-WORDS"));
  await composer(page).fill("DRAFT-WORDS");
  await expect(button(page, "notes.txt")).toBeVisible();
  await m.kill();
  await page.reload();
  await expect(page.getByText("Waiting for the hub")).toBeVisible();
  await m.up();
  await expect(composer(page)).toHaveValue("DRAFT-WORDS");
  await button(page, "Send").click();
  await expect(bubble(page, "DRAFT-WORDS")).toContainText(/notes.txt.*delivered/);
  await m.settle(id, "done");
  expect([await m.timesHeard("DRAFT-WORDS"), await m.timesHeard("ATTACHED-WORDS")]).toEqual([1, 1]);
  expect(await m.events(id, "prompt")).toHaveLength(3);

  await page.getByRole("link", { name: "Inbox" }).click();
  await expect(card(page, "Form").getByLabel("Blue").first()).toBeChecked();
  await button(page, "Send answers").click();
  await expect.poll(async () => (await m.heard()).ToolResults?.[0]?.Text).toContain('"Walls?"="Blue", "Doors?"="half a thou"');
});

test("a message whose reply was lost is sent once, and leaves the other tab's draft", async ({ page, m, relay }) => {
  await m.up();
  const id = await m.run("Doubt", []);
  await m.signIn(page, relay.url);
  const other = await page.context().newPage();
  for (const tab of [page, other]) await tab.goto(`${relay.url}#/s/${id}`);
  await expect(composer(other)).toBeEmpty();
  await composer(page).fill("ONLY-ONCE");
  await expect(composer(other)).toHaveValue("ONLY-ONCE");

  relay.losesReplyTo = "/prompts";
  await button(page, "Send").click();
  await expect(composer(other)).toHaveValue("");
  await expect(bubble(page, "ONLY-ONCE")).toHaveText(/delivered/);
  const repeated = page.waitForResponse((response) => response.url().endsWith("/prompts") && response.ok());
  relay.losesReplyTo = undefined;
  await repeated;
  expect(await m.events(id, "prompt")).toHaveLength(2);
  await expect(transcript(page).getByText("ONLY-ONCE")).toHaveCount(1);
});
