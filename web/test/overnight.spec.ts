// Work that is left alone: the queue, a race, and a schedule.
import { execFileSync } from "node:child_process";
import { look } from "./look";
import { button, expect, says, sh, test } from "./machine";

test.beforeEach(({ m }) => {
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  m.write("work/.reins.toml", 'check = "test -e made"\n');
  execFileSync("sh", ["-ec", "git add .; git commit -qm first"], { cwd: m.work, env: m.env });
});

test("a race queues, is compared, and is ready to land in the inbox", async ({ m, page }) => {
  await m.up("--max-sessions", "1");
  const task = page.getByRole("textbox", { name: "What should the agent do?" });

  await m.open(page, "new");
  await page.getByRole("radio", { name: "Race" }).check();
  await page.getByLabel("Against").fill("claude:opus");
  await page.getByLabel("Dollars").fill("five");
  await task.fill(`Make it ${await m.script([{ hold: "looked" }, ...sh("echo it >made")], says("Made."))}`);
  await button(page, "Start").click();
  await expect(page.getByText("Give the dollars as a number")).toBeVisible();
  await page.getByLabel("Dollars").fill("5");
  await look(page, "new-race");
  await button(page, "Start").click();
  await expect(page.locator(".attempt").last()).toContainText("Waits for room");
  const race = page.url();

  await page.goto(`${m.url}#/`);
  await expect(page.locator(".summary")).toHaveText("1 working · 1 queued");
  await look(page, "inbox-queued");
  await m.release("looked");
  await expect(page.locator(".summary")).toContainText(/^2 ready to land · .*\$/);
  await look(page, "inbox-morning");
  await page
    .getByRole("link", { name: /Make it.*check passed/ })
    .first()
    .click();
  await look(page, "session-attempt");
  await page.getByRole("link", { name: "Compare" }).click();
  await expect(page.locator(".attempt .checked")).toHaveText(["check passed 1 file +1", "check passed 1 file +1"]);
  await page.goto(race);
  await look(page, "race");
  await page.getByRole("link", { name: "Diff" }).last().click();
  await expect(page.getByRole("region", { name: "made", exact: true })).toBeVisible();
  expect((await m.json("ls")).map((s: { budget_usd: number }) => s.budget_usd)).toEqual([5, 5]);
});

test("a schedule is made, paused and run, and work that was cut off is resumed", async ({ m, page }) => {
  await m.up();
  await m.open(page, "new");
  await page.getByRole("radio", { name: "Schedule" }).check();
  await page.getByLabel("Name", { exact: true }).fill("deps");
  await page.getByLabel("Cron").fill("30 2 * *");
  await page.getByRole("textbox", { name: "What should the agent do?" }).fill("Update the <b>dependencies</b>");
  await button(page, "Schedule").click();
  await expect(page.getByText("is no cron line")).toBeVisible();
  await page.getByLabel("Cron").fill("30 2 29 2 *");
  await button(page, "Schedule").click();
  await expect(page.locator(".schedule")).toContainText(/Update the <b>dependencies.*Next/);
  await button(page, "Pause").click();
  await expect(page.locator(".schedule")).toContainText("Paused");
  await button(page, "Run now").click();
  await expect(page.locator(".status").getByRole("status")).toHaveText("Done");
  expect(await m.json("ls")).toMatchObject([{ sandboxed: true, worktree: expect.stringMatching(/^deps-/) }]);
  await page.goto(`${m.url}#/sessions`);
  await page.getByRole("link", { name: "Schedules" }).click();
  await look(page, "schedules");

  const id = await m.run("Long", [[{ hold: "never" }]]);
  await expect.poll(() => m.timesHeard("Long")).toBeGreaterThan(0);
  await m.reins("down");
  await m.forget();
  await m.up();
  await page.goto(`${m.url}#/`);
  await expect(page.getByText("1 session cut off")).toBeVisible();
  await look(page, "inbox-cut-off");
  await button(page, "Resume all").click();
  await m.settle(id, "done");
  await expect(page.getByText("cut off")).toHaveCount(0);
});
