// Work that did not finish does not pass for done.
import type { Page } from "@playwright/test";
import { look } from "./look";
import { bubble, button, expect, type Machine, send, sh, test, transcript } from "./machine";

test.beforeEach(({ m }) => m.up());

const status = (page: Page) => page.locator(".status").getByRole("status");

/** Has a turn fail with a message queued behind it. */
async function failWithQueue(m: Machine, page: Page) {
  const id = await m.run("Shaky", [[{ hold: "queued" }, { status: 400 }]]);
  await m.open(page, "s", id);
  await expect(bubble(page, "Shaky")).toContainText("delivered");
  await send(page, "AFTERWARDS");
  await expect(bubble(page, "AFTERWARDS")).toContainText("queued");
  await m.release("queued");
  await expect(bubble(page, "AFTERWARDS")).toContainText("held, as the turn before it did not finish");
  await m.forget();
  return id;
}

test("a failed turn holds its queue until Resume carries it on @both", async ({ page, m }) => {
  await failWithQueue(m, page);
  await page.reload();
  await expect(bubble(page, "AFTERWARDS")).toContainText("held");
  await expect(status(page)).toHaveText("Failed · 1 message held");
  await look(page, "held");
  expect(await m.timesHeard("AFTERWARDS")).toBe(0);

  await button(page, "Resume").click();
  await expect(status(page)).toHaveText("Done");
  await expect(transcript(page)).toContainText(/Carry on with the task.*AFTERWARDS/s);
  await expect(bubble(page, "AFTERWARDS")).toContainText("delivered");
  await expect(button(page, "Resume")).toHaveCount(0);
  expect(await m.timesHeard("AFTERWARDS")).toBe(1);
});

test("held messages can be dropped", async ({ page, m }) => {
  const id = await failWithQueue(m, page);
  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Drop…").click();
  await expect(bubble(page, "AFTERWARDS")).toContainText("failed");
  await button(page, "Resume").click();
  await expect(page.getByText("There is nothing left to carry on")).toBeVisible();
  await send(page, "something else");
  await expect(bubble(page, "something else")).toContainText("delivered");
  await m.settle(id, "done");
  expect(await m.timesHeard("AFTERWARDS")).toBe(0);
});

test("a finished session says how many calls were denied", async ({ page, m }) => {
  await m.settle(await m.run("Blocked", [sh("touch one"), sh("touch two")], "--ask-timeout", "0"), "done");
  await m.open(page);
  await expect(page.getByRole("region", { name: "Finished" })).toContainText("2 calls denied");
  await look(page, "denied-inbox");
  await page.getByRole("link", { name: "Blocked" }).click();
  await expect(status(page)).toHaveText("Done · 2 calls denied");
});
