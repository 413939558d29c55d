// Whatever a person did is kept until it has landed, or they have seen why not.
import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { look } from "./look";
import { bubble, button, card, expect, type Machine, says, send, sh, transcript } from "./machine";
import { test } from "./servers";

test.beforeEach(({ m }) => m.up());

const notices = (page: Page) => page.getByRole("region", { name: "Not done" }).getByRole("listitem");
const visit = (page: Page, route: string) => page.evaluate((hash) => (location.hash = hash), `#/${route}`);
const titleOf = async (m: Machine, id: string) => (await m.api("GET", `sessions/${id}`)).title;

test("a denial that came too late is shown on every screen until it is dismissed @both", async ({ page, m, relay }) => {
  const id = await m.run("Deploy", [sh("touch made")]);
  await m.openAt(relay.url, page);
  await button(page, "Deny…").click();
  await page.getByLabel("A note for the agent").fill("not on a Friday");
  relay.cuts = "/api/";
  await button(page, "Deny").click();
  await expect(card(page)).toContainText("Not sent yet");
  await m.reins("approve", (await m.api("GET", "asks")).items[0].id);
  await m.settle(id, "done");
  await visit(page, "sessions");
  await expect(notices(page)).toHaveText([/Deny.*touch made.*not on a Friday.*Not sent yet/]);

  relay.cuts = undefined;
  const tooLate = [/Deny.*touch made.*not on a Friday.*Already answered\. Allowed by owner/];
  await expect(notices(page)).toHaveText(tooLate);
  await look(page, "not-done");
  await page.reload();
  await visit(page, `s/${id}`);
  await expect(page.locator(".status")).toContainText("Done");
  await expect(notices(page)).toHaveText(tooLate);
  await look(page, "not-done-session");

  const other = await page.context().newPage();
  await other.goto(relay.url);
  await button(notices(other), "Dismiss").click();
  await expect(notices(page)).toHaveCount(0);
  await page.reload();
  await expect(page.locator(".status")).toContainText("Done");
  await expect(notices(page)).toHaveCount(0);
});

test("a message and a name for a session that was deleted meanwhile keep their text", async ({ page, m, relay }) => {
  const id = await m.run("Doomed", []);
  await m.settle(id, "done");
  await m.openAt(relay.url, page, "s", id);
  await expect(bubble(page, "Doomed")).toBeVisible();
  relay.cuts = "/api/";
  await send(page, "a long thought");
  await button(page, "Session menu").click();
  await page.getByLabel("Title").fill("A better name");
  await page.keyboard.press("Escape");
  await m.api("DELETE", `sessions/${id}`);
  relay.cuts = undefined;
  await expect(page.getByText("This session is not here")).toBeVisible();
  await page.reload();
  await expect(notices(page)).toHaveText([/Doomed.*a long thought.*no session/i, /Rename.*Doomed.*A better name.*no session/i]);
});

test("a name that was given in an outage lands after a reload", async ({ page, m, relay }) => {
  const id = await m.run("Before", []);
  await m.openAt(relay.url, page, "s", id);
  await button(page, "Session menu").click();
  relay.cuts = "/api/";
  await page.getByLabel("Title").fill("After");
  await page.keyboard.press("Escape");
  await page.reload();
  await expect(notices(page)).toHaveText([/After.*Not sent yet/]);
  relay.cuts = undefined;
  await expect(page.getByRole("heading", { name: "After" })).toBeVisible();
  await expect(notices(page)).toHaveCount(0);
});

test("a stop that failed, or that a reload cut off, is said so and not repeated", async ({ page, m, relay }) => {
  const id = await m.run("Runaway", [[{ text: "Going." }, { hold: "never" }]]);
  await m.openAt(relay.url, page, "s", id);
  relay.cuts = "/stop";
  await button(page, "Stop").click();
  await expect(notices(page)).toHaveText([/Stop.*Runaway.*cannot be reached/]);
  relay.cuts = undefined;
  relay.holds = "/cancel";
  await button(page, "Cancel the turn").click();
  await expect.poll(() => relay.held.length).toBe(1);
  await page.reload();
  await expect(notices(page)).toHaveText([/Stop.*Runaway/, /Cancel.*Runaway.*may or may not/]);
  await expect(page.locator(".status")).toContainText("Working");
});

test("a message that the hub took and the agent never read is shown elsewhere too", async ({ page, m }) => {
  const id = await m.run("Busy", [[{ text: "Going." }, { hold: "never" }]]);
  await m.open(page, "s", id);
  await expect(transcript(page)).toContainText("Going.");
  await send(page, "and then the docs");
  await expect(bubble(page, "and then the docs")).toContainText("queued");
  await page.goto("about:blank");
  await m.reins("stop", id);
  await m.settle(id, "stopped");
  await page.goto(m.url);
  await expect(notices(page)).toHaveText([/Busy.*and then the docs.*not delivered/]);
});

test("an answer that the hub took and the agent never got is shown", async ({ page, m }) => {
  await m.run("Deploy", [sh("touch made")]);
  await m.open(page);
  await expect(card(page)).toBeVisible();
  await m.kill();
  await m.hub();
  await button(page, "Allow").click();
  await expect(card(page)).toContainText("Not delivered yet");
  await visit(page, "sessions");
  await m.reins("hosts", "revoke", "laptop");
  await expect(notices(page)).toHaveText([/Allow.*touch made.*(did not reach the agent|may have acted)/]);
});

test("a queued message is there with its true state, however long the turn", async ({ page, m }) => {
  const lines = Array.from({ length: 250 }, (_, i) => ({ text: `step ${i}` }));
  const id = await m.run("Long", [[{ text: "Begun." }, { hold: "queued" }, ...lines, { hold: "seen" }]]);
  await m.open(page, "s", id);
  await expect(transcript(page)).toContainText("Begun.");
  await send(page, `AFTERWARDS ${await m.script(says("Read it."))}`);
  await expect(bubble(page, "AFTERWARDS")).toContainText("queued");
  await m.release("queued");
  await expect(transcript(page)).toContainText("step 249");
  await page.reload();
  await expect(transcript(page)).toContainText("step 249");
  await expect(bubble(page, "AFTERWARDS")).toContainText("queued");

  await m.release("seen");
  await m.settle(id, "done");
  await page.reload();
  await expect(transcript(page)).toContainText(/step 249.*AFTERWARDS.*delivered.*Read it\./s);
  await visit(page, "search/AFTERWARDS");
  await page.getByRole("link", { name: "You AFTERWARDS" }).click();
  await expect(page.locator(".found")).toContainText(/AFTERWARDS.*delivered/);
  await expect(button(page, "Show later")).toBeAttached();
});

test("a form sends what it shows", async ({ page, m }) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: "" }));
  const questions = [{ question: "Walls?", header: "Paint", multiSelect: false, options }];
  await m.run("Form", [[{ tool: "AskUserQuestion", input: { questions } }]]);
  await m.open(page);
  const own = page.getByLabel("Your own answer to: Walls?");
  await own.fill("a pale green");
  await page.getByLabel("Blue").check();
  await expect(own).toHaveValue("");
  await look(page, "question-set-aside");
  await button(page, "Back to what you wrote").click();
  await expect(own).toHaveValue("a pale green");
  await expect(page.getByLabel("Blue")).not.toBeChecked();
  await page.getByLabel("Red").check();
  await button(page, "Send answers").click();
  await expect.poll(async () => (await m.heard()).ToolResults?.[0]?.Text).toContain('"Walls?"="Red".');
});

test("closing the menu writes only what was changed in it", async ({ page, m }) => {
  const id = await m.run("First", []);
  await m.settle(id, "done");
  await m.open(page, "s", id);
  await button(page, "Session menu").click();
  await page.getByLabel("Title").focus();
  await m.api("PATCH", `sessions/${id}`, { title: "From the desk" });
  await expect(page.locator("h1")).toHaveText("From the desk");
  await page.keyboard.press("Escape");
  // What the menu wrote would have gone before this.
  await send(page, "later");
  await expect(bubble(page, "later")).toContainText("delivered");
  expect(await titleOf(m, id)).toBe("From the desk");
});

test("the audit's export has the bytes of the command's", async ({ page, m }) => {
  await m.settle(await m.run("Odd", [sh("true && echo '<é>' 1.0")]), "done");
  await m.reins("policy", "set", m.write("policy.toml", "# \u2028 \u202e &&\n"));
  await m.open(page, "gate", "audit");
  const saved = page.waitForEvent("download");
  await button(page, "Export").click();
  const exported = readFileSync(await (await saved).path(), "utf8");
  expect(exported).toContain("echo");
  expect(exported).toBe(`${await m.reins("audit", "export")}\n`);
});

test("a message waits for its upload, through another screen and an outage", async ({ page, m, relay }) => {
  const id = await m.run("Files", []);
  await m.openAt(relay.url, page, "s", id);
  relay.holds = "/blobs";
  await page.getByLabel("Attach files").setInputFiles(m.write("notes.txt", "ATTACHED-WORDS"));
  await page.getByRole("textbox", { name: "Message" }).fill("see the file");
  await expect.poll(() => relay.held.length).toBe(1);
  await visit(page, "sessions");
  await page.getByRole("link", { name: "Files" }).click();
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("see the file");
  await expect(button(page, "Send")).toBeDisabled();
  await look(page, "uploading");
  relay.dropHeld();
  await button(page, "Send").click();
  await expect(bubble(page, "see the file")).toContainText(/notes.txt.*delivered/);

  relay.holds = "/blobs";
  await page.getByLabel("Attach files").setInputFiles(m.write("late.txt", "more"));
  await expect.poll(() => relay.held.length).toBe(1);
  await page.reload();
  await expect(notices(page)).toHaveText([/Attach late\.txt.*page was closed/]);
});

test("a search finds Codex's question, a typed answer and an attachment's name", async ({ page, m }) => {
  await m.kill();
  m.addCodex("gpt-6.1-sol");
  await m.up();
  const question = {
    tool: "request_user_input_async",
    input: { questions: [{ title: "Which database?", options: ["A", "B"] }] },
  };
  const id = await m.run("Service", [[question], [{ hold: "work" }, ...says("Built.")]], "--agent", "codex");
  await m.open(page, "s", id);
  await page.getByLabel("Your own answer").fill("cockroach");
  await button(page, "Send answers").click();
  await m.release("work");
  await m.reins("send", id, "--attach", m.write("quarterly.txt", "figures"), "read it");
  await m.settle(id, "done");
  for (const [word, kind] of Object.entries({ database: "Question", cockroach: "Answer", quarterly: "You" })) {
    await visit(page, `search/${word}`);
    await page.locator(".hit", { hasText: kind }).filter({ hasText: word }).click();
    await expect(page.locator(".found")).toContainText(word);
  }
});

test("a message that cannot get through holds up no answer, and a proxy's no is shown", async ({ page, m, relay }) => {
  const stuck = await m.run("Stuck", []);
  await m.settle(stuck, "done");
  const asking = await m.run("Deploy", [sh("touch made")]);
  let status = 500;
  await page.route("**/prompts", (route) => route.fulfill({ status, contentType: "text/html", body: "<h1>A proxy</h1>" }));
  await m.openAt(relay.url, page, "s", stuck);
  await send(page, "a long thought");
  await visit(page, `s/${asking}`);
  await expect(notices(page)).toHaveText([/a long thought.*Not sent yet/]);
  await button(page, "Deny…").click();
  await button(page, "Deny").click();
  await m.settle(asking, "done");

  status = 413;
  await expect(notices(page)).toHaveText([/a long thought.*proxy.*too large/]);
});

test("a link that is followed just as a search runs is not undone", async ({ page, m }) => {
  // The browser tells of a new address a moment after it has changed. Here that moment lasts.
  await page.addInitScript(() =>
    addEventListener("hashchange", (event) => location.hash === "#/sessions" && event.stopImmediatePropagation()),
  );
  await page.clock.install();
  await m.open(page, "search");
  const field = page.getByLabel("Search all sessions");
  await expect(field).toBeFocused();
  await page.clock.pauseAt(Date.now() + 60_000);
  await field.fill("word");
  await visit(page, "sessions");
  await page.clock.runFor(1000);
  expect(await page.evaluate(() => location.hash)).toBe("#/sessions");
});
