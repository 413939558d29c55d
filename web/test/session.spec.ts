import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { bubble, button, card, composer, expect, root, says, send, sh, transcript } from "./machine";
import { test } from "./servers";

test.beforeEach(({ m }) => m.up());

const status = (page: Page) => page.locator(".status").getByRole("status");
const png = readFileSync(`${root}/web/static/icon-192.png`);

async function fromMenu(page: Page, name: string) {
  await button(page, "Session menu").click();
  await button(page.getByRole("dialog"), name).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
}

test("queue, steer and interrupt", async ({ page, m }) => {
  const id = await m.run("Long", [
    [{ hold: "tool" }, ...sh("pwd")],
    [{ text: "Still going." }, { hold: "never" }],
  ]);
  await m.open(page, "s", id);
  await expect(bubble(page, "Long")).toContainText("delivered");
  await send(page, "QUEUED-WORDS");
  await page.getByLabel("Steer").check();
  await send(page, "STEERING-WORDS");
  await expect(page.locator(".receipt")).toHaveText(["delivered", "queued", "queued · steer"]);
  // The host has the steer once it has applied a later change.
  await m.reins("set", id, "--mode", "acceptEdits");
  await expect(page.locator(".totals")).toContainText("Accept edits");

  await m.release("tool");
  await expect(transcript(page)).toContainText("Still going.");
  await expect(page.locator(".receipt")).toHaveText(["delivered", "delivered · steer", "queued"]);
  expect([await m.timesHeard("STEERING-WORDS"), await m.timesHeard("QUEUED-WORDS")]).toEqual([1, 0]);

  await page.getByLabel("Interrupt").check();
  await send(page, `URGENT-WORDS ${await m.script(says("Changed course."))}`);
  await expect(page.locator(".receipt")).toHaveText(["delivered", "delivered · steer", "delivered · interrupt", "delivered"]);
  await expect(transcript(page)).toContainText(/Interrupted.*URGENT-WORDS.*Changed course.*QUEUED-WORDS/s);
  await m.settle(id, "done");
  expect([await m.timesHeard("URGENT-WORDS"), await m.timesHeard("QUEUED-WORDS")]).toEqual([1, 1]);
});

test("a reply's text so far outlasts a reload and a stop", async ({ page, m }) => {
  const id = await m.run("Write", [[{ chunks: ["The first half,", " and the second."], hold: "rest" }]]);
  await m.open(page, "s", id);
  await expect(transcript(page)).toContainText("The first half,");
  await page.reload();
  await expect(transcript(page)).toContainText("The first half,");
  await m.release("rest");
  await m.settle(id, "done");
  await expect(transcript(page).getByText("The first half,")).toHaveText(["The first half, and the second."]);

  await send(page, await m.script([{ chunks: ["Cut short,", " never."], hold: "never" }]));
  await expect(transcript(page)).toContainText("Cut short,");
  await page.reload();
  await expect(transcript(page)).toContainText("Cut short,");
  await button(page, "Stop").click();
  await expect(transcript(page)).toContainText("The agent ended");
  await page.reload();
  await expect(transcript(page).getByText("Cut short,")).toHaveText(["Cut short,"]);
});

test("a message that is refused can be edited", async ({ page, m }) => {
  const id = await m.run("Limits", []);
  await m.open(page, "s", id);
  await page
    .getByLabel("Attach files")
    .setInputFiles({ name: "big.txt", mimeType: "text/plain", buffer: Buffer.alloc(5 << 20, "a") });
  await expect(button(page, "big.txt")).toBeVisible();
  await send(page, "read this");
  await expect(bubble(page, "read this")).toContainText(/failed · .*4 MiB text/);
  await button(page, "Edit").click();
  await expect(composer(page)).toHaveValue("read this");
  await button(page, "Remove big.txt").click();
  await button(page, "Send").click();
  await expect(bubble(page, "read this")).toContainText("delivered");
});

test("cancel, stop, resume, fork, rename, archive and delete", async ({ page, m }) => {
  const id = await m.run("FIRST-WORDS", [sh("touch never")]);
  await m.open(page, "s", id);
  await expect(card(page)).toBeVisible();
  await button(page, "Cancel the turn").click();
  await expect(transcript(page)).toContainText("Interrupted");
  await expect(card(page)).toHaveCount(0);

  await send(page, await m.script([{ text: "Holding." }, { hold: "never" }]));
  await expect(transcript(page)).toContainText("Holding.");
  await send(page, "too late");
  await expect(bubble(page, "too late")).toContainText("queued");
  await button(page, "Stop").click();
  await expect(transcript(page)).toContainText("The agent ended");
  await expect(bubble(page, "too late")).toContainText("failed");
  await fromMenu(page, "Resume");
  await expect(transcript(page)).toContainText("Resumed");
  await m.settle(id, "done");

  await fromMenu(page, "Fork");
  await expect(page).not.toHaveURL(new RegExp(id));
  await send(page, await m.script(says("In the fork.")));
  await expect(transcript(page)).toContainText("In the fork.");
  await expect(status(page)).toHaveText("Done");
  expect(await m.timesHeard("FIRST-WORDS")).toBe(1);

  await button(page, "Session menu").click();
  await page.getByLabel("Title").fill("The fork");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("heading", { name: "The fork" })).toBeVisible();
  await fromMenu(page, "Archive");
  await expect(status(page)).toContainText("archived");
  await page.goto(`${m.url}#/sessions`);
  await expect(page.locator(".row .title")).toHaveText(["FIRST-WORDS"]);
  await page.getByLabel("Archived").check();
  await page.getByRole("link", { name: "The fork" }).click();

  page.once("dialog", (dialog) => dialog.accept());
  await fromMenu(page, "Delete");
  await expect(page.getByRole("heading", { name: "Sessions" })).toBeVisible();
  expect((await m.api("GET", "sessions?view=all")).items).toMatchObject([{ id }]);
  expect(m.read("work/never")).toBeUndefined();
});

test("the model and the mode change", async ({ page, m, relay }) => {
  const id = await m.run("Settings", []);
  await m.settle(id, "done");
  await m.openAt(relay.url, page, "s", id);
  await button(page, "Session menu").click();
  // Each shows as chosen only once the hub has it.
  await page.getByLabel("Haiku").click();
  await expect(page.getByLabel("Haiku")).toBeChecked();
  await page.getByLabel("Accept edits").click();
  await expect(page.locator(".totals")).toContainText("Accept edits");
  relay.cuts = `/sessions/${id}`;
  await page.getByLabel("Plan", { exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  relay.cuts = undefined;
  await expect(page.getByLabel("Accept edits")).toBeChecked();
  // This host's owner has not allowed it.
  await expect(page.getByLabel("Bypass")).toHaveCount(0);
  await button(page, "Close").click();

  await send(page, await m.script([{ tool: "Write", input: { file_path: `${m.work}/made`, content: "unasked" } }]));
  await expect.poll(() => m.read("work/made")).toBe("unasked");
  expect((await m.heard()).Model).toContain("haiku");
});

test("images go both ways, and a big output comes on demand", async ({ page, m }) => {
  const long = `${"some words of filler. ".repeat(5000)}THE-VERY-END`;
  const id = await m.run("Pictures", [[{ tool: "Read", input: { file_path: m.write("work/logo.png", png) } }], says(long)]);
  await m.open(page, "s", id);
  const picture = page.getByAltText("What Read returned");
  await picture.scrollIntoViewIfNeeded();
  await expect(picture).toHaveJSProperty("naturalWidth", 192);

  const more = page.getByRole("button", { name: "Show all 107 KB" });
  await expect(more).toBeVisible();
  await expect(transcript(page)).not.toContainText("THE-VERY-END");
  await more.click();
  await expect(transcript(page)).toContainText("THE-VERY-END");

  await page.getByLabel("Attach files").setInputFiles({ name: "shot.png", mimeType: "image/png", buffer: png });
  await expect(page.getByRole("link", { name: "shot.png" })).toBeVisible();
  await send(page, await m.script(says("A logo.")));
  await expect(transcript(page)).toContainText("A logo.");
  await expect(bubble(page, "shot.png").locator("img")).toHaveJSProperty("naturalWidth", 192);
  expect(await m.timesHeard('"media_type":"image/png"')).toBe(2);
});

test("earlier events load in place, and a search leads to its event", async ({ page, m }) => {
  const id = await m.run("Counting", [Array.from({ length: 350 }, (_, i) => ({ text: `number${i}x` }))]);
  await m.settle(id, "done");
  await m.open(page, "s", id);
  const line = (i: number) => transcript(page).getByText(`number${i}x`);
  const lines = page.locator(".item-message");
  await expect(line(349)).toBeInViewport();
  expect(await lines.count()).toBeLessThanOrEqual(100);

  await button(page, "Show earlier").scrollIntoViewIfNeeded();
  const oldest = transcript(page).getByText(await lines.first().innerText());
  const before = (await oldest.boundingBox())?.y ?? 0;
  await button(page, "Show earlier").click();
  await expect(line(100)).toBeAttached();
  await expect.poll(async () => Math.abs(((await oldest.boundingBox())?.y ?? 0) - before)).toBeLessThan(2);
  await button(page, "Show earlier").click();
  await expect(lines).toHaveText(Array.from({ length: 350 }, (_, i) => `number${i}x`));

  await page.goto(`${m.url}#/search`);
  await page.getByRole("searchbox").pressSequentially("number120x");
  await page.getByRole("link", { name: "Agent number120x" }).click();
  await expect(page.locator(".found")).toHaveText("number120x");
  await expect(line(120)).toBeInViewport();
  await button(page, "Latest").click();
  await expect(line(349)).toBeInViewport();
});

test("a flood neither moves a reader nor grows without end", async ({ page, m }) => {
  m.useAgent();
  const id = await m.reins("run", "--detach", "go 80 0 0");
  await m.settle(id, "done");
  await m.open(page, "s", id);
  await expect(page.getByText("TICK_79_")).toBeInViewport();
  const first = page.getByText("TICK_0_").first();
  await first.scrollIntoViewIfNeeded();
  await expect(button(page, "Latest")).toBeVisible();
  await m.reins("send", id, "go 5000 0 0");
  await expect(button(page, "Show later")).toBeAttached();
  await expect(first).toBeInViewport();
  expect(await page.locator(".item").count()).toBeLessThanOrEqual(3000);
  await button(page, "Latest").click();
  await expect(page.getByText("TICK_4999_")).toBeInViewport();
});

test("S20: the Enter that confirms a candidate sends nothing @desk", async ({ page, m }) => {
  const id = await m.run("Typing", []);
  await m.open(page, "s", id);
  await composer(page).fill("日本語");
  for (const order of ["key first", "end first"]) {
    await composer(page).evaluate((box, keyFirst) => {
      const key = (type: string, isComposing = false) =>
        box.dispatchEvent(new KeyboardEvent(type, { key: "Enter", isComposing, bubbles: true, cancelable: true }));
      box.dispatchEvent(new CompositionEvent("compositionstart", { bubbles: true }));
      if (keyFirst) key("keydown", true);
      box.dispatchEvent(new CompositionEvent("compositionend", { bubbles: true }));
      if (!keyFirst) key("keydown");
      key("keyup");
    }, order === "key first");
    await expect(composer(page), order).toHaveValue("日本語");
  }
  await page.keyboard.press("Enter");
  await expect(bubble(page, "日本語")).toContainText("delivered");
  expect(await m.events(id, "prompt")).toHaveLength(2);
});

test("S20: the composer stays above a keyboard", async ({ page, m }) => {
  await m.open(page, "s", await m.run("Typing", []));
  // As on iOS: the page keeps its size, and only the visual viewport shrinks.
  await page.evaluate(() => {
    Object.defineProperty(visualViewport, "height", { value: 450 });
    visualViewport?.dispatchEvent(new Event("resize"));
  });
  const fits = async (field, submit) => {
    await field.fill("a long message\n".repeat(30));
    await field.press("Enter");
    await expect(field).toHaveValue(/\n\n$/);
    for (const part of [field, submit]) {
      const { y, height } = await part.boundingBox();
      expect(y).toBeGreaterThanOrEqual(0);
      expect(y + height).toBeLessThanOrEqual(450);
    }
    await expect(field).toHaveCSS("font-size", "16px");
  };
  await fits(composer(page), button(page, "Send"));
  await page.goto(`${m.url}#/new`);
  await fits(page.getByLabel("What should the agent do?"), button(page, "Start"));
});
