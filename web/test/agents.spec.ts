// Agents other than Claude Code: the app offers what each can do, and says what the gate misses.
import type { Page } from "@playwright/test";
import { look } from "./look";
import { button, card, expect, says, startUnconfined, test, transcript } from "./machine";

const radio = (page: Page, name: string) => page.getByRole("radio", { name, exact: true });
const group = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
const attach = (page: Page, name: string, content: string) =>
  page.getByLabel("Attach files").setInputFiles({ name, mimeType: "application/octet-stream", buffer: Buffer.from(content) });

test("Codex is started with its limits in sight, and its patch shows every file @full", async ({ m, page }) => {
  m.addCodex();
  m.write("work/schema.sql", "select 1;\n-- notes.md\n");
  m.write("work/old.txt", "unused\n");
  await m.up();
  await m.settle(await m.run("Tidy the docs", [says("Tidied.")]), "done");
  await m.open(page, "new");
  await expect(radio(page, "Claude Code")).toBeChecked();
  await expect(page.getByRole("note")).toHaveCount(0);
  await radio(page, "Codex").check();
  await expect(page.getByRole("note")).toContainText(/With Codex the gate is partial.*web search/);
  await expect(radio(page, "GPT-5.5")).toBeVisible();
  await look(page, "new-codex");
  await attach(page, "paper.pdf", "%PDF-1.4\n");
  await expect(page.getByText("Codex takes no PDFs, only images or text.")).toBeVisible();

  const freeform = `*** Begin Patch
*** Add File: docs/new.md
+# Hello
*** Delete File: old.txt
*** Update File: schema.sql
@@
 select 1;
--- notes.md
+++ notes.md
*** End Patch`;
  const marker = await m.script([{ tool: "apply_patch", freeform }], says("Patched."));
  await page.getByRole("textbox", { name: "What should the agent do?" }).fill(`Move the notes ${marker}`);
  await startUnconfined(page);
  await expect(card(page, "Change 3 files")).toBeVisible();
  await expect(transcript(page).getByRole("note")).toContainText("the gate is partial");
  await expect(radio(page, "Steer")).toBeVisible();
  await look(page, "session-codex");

  await page.goto(m.url);
  // The lines of schema.sql that look like a file's header stay lines.
  await expect(card(page).locator(".path")).toHaveText(["docs/new.md new", "old.txt deleted", "schema.sql"]);
  await expect(card(page).locator(".added")).toHaveText(["+ # Hello", "+ ++ notes.md"]);
  await expect(card(page).locator(".members")).toHaveCount(0);
  await expect(page.locator(".place .agent")).toHaveText(["codex", "claude"]);
  await look(page, "inbox-codex");
  await button(page, "Allow").click();
  await card(page).getByRole("link").click();
  await expect(transcript(page)).toContainText("Patched.");
  expect([m.read("work/docs/new.md"), m.read("work/old.txt")]).toEqual(["# Hello\n", undefined]);
  await expect(transcript(page).locator(".aside")).toHaveText("+2−2");
  await expect(page.getByText("$")).toHaveCount(0);
  await button(page, "Session menu").click();
  await expect(page.getByRole("dialog")).toContainText("cost unknown");
});

test("a question that does not block is answered into this turn, or the next", async ({ m, page }) => {
  m.addCodex("gpt-6.1-sol");
  await m.up();
  const asks = (title: string, ...options: string[]) => ({
    tool: "request_user_input_async",
    input: { questions: [{ title, options }] },
  });
  const steps = [
    [asks("Which database?", "Postgres", "SQLite"), asks("Which port?", "8080", "9090")],
    [{ hold: "work" }, ...says("Built.")],
  ];
  const id = await m.run("Build the service", steps, "--agent", "codex");
  await m.open(page, "s", id);
  const [database, port] = [card(page).filter({ hasText: "Which database?" }), card(page).filter({ hasText: "Which port?" })];
  await expect(card(page).getByText("The agent does not wait")).toHaveCount(2);
  await expect(database.getByRole("radio", { name: "Steer this turn" })).toBeChecked();

  await port.getByRole("radio", { name: "9090" }).check();
  await port.getByRole("radio", { name: "Queue for the next" }).check();
  await look(page, "question-async");
  await button(port, "Send answers").click();
  await expect(port).toContainText("Queued for the next turn.");
  await database.getByRole("radio", { name: "SQLite" }).check();
  await button(database, "Send answers").click();
  await expect.poll(async () => (await m.events(id, "answer")).map(({ ask }) => ask.answer.delivery)).toEqual(["queue", "steer"]);
  const answers = async () =>
    JSON.stringify((await m.heard()).Body.input)
      .replaceAll("\\", "")
      .match(/"answer":"\w+"/g);
  await expect.poll(answers).toContain('"answer":"SQLite"');
  await m.release("work");
  await m.settle(id, "done");
  expect(await answers()).toEqual(['"answer":"SQLite"', '"answer":"9090"']);
  expect(await m.events(id, "usage")).toHaveLength(2);
});

test("the demo's agent has few features and a partial gate, and is shown so", async ({ m, page }) => {
  await page.goto(await m.demo());
  await expect(card(page)).toHaveCount(2);
  await look(page, "demo-inbox");
  await card(page).filter({ hasText: "price.sh" }).getByRole("link").click();
  await expect(transcript(page).getByRole("note")).toContainText("With Scripted agent the gate is partial");
  await look(page, "demo-session");
  await expect(group(page, "Delivery").locator("label")).toHaveText(["Queue", "Interrupt"]);
  await expect(page.getByTitle("Attach text")).toBeVisible();
  await button(page, "Session menu").click();
  await expect(group(page, "Mode").locator("label")).toHaveText(["Ask first", "Accept edits", "Bypass"]);
  await expect(group(page, "Model").or(group(page, "Effort")).or(button(page, "Fork"))).toHaveCount(0);
  await expect(page.getByRole("dialog")).toContainText("tokens unknown · cost unknown");
  await look(page, "demo-menu");

  await page.goto(new URL("#/new", page.url()).href);
  await expect(page.getByRole("note")).toContainText("the gate is partial");
  await look(page, "demo-new");
  await expect(group(page, "Model")).toHaveCount(0);
  // This agent's result does not repeat the gate's reason.
  await page.getByRole("textbox", { name: "What should the agent do?" }).fill("run reins approve");
  await startUnconfined(page);
  await expect(transcript(page)).toContainText("That was refused");
  await expect(transcript(page).locator(".aside")).toHaveText("denied");
  await expect(transcript(page).getByText("would act as the owner")).toBeVisible();
  await look(page, "demo-denied");
});

test("a card shows the whole of a command that Gemini CLI gives only as a title @full", async ({ m, page }) => {
  m.addGemini();
  m.write(".reins/config.toml", "agents.other.command = ['gemini', '--acp']\n");
  m.write("work/sub/file", "");
  await m.up();
  const command = `mkdir made && cp file ${"long-".repeat(45)}name`;
  const marker = await m.script([{ tool: "run_shell_command", input: { command, dir_path: "sub", description: "Copies it" } }]);
  for (const agent of ["gemini", "other"]) {
    await m.settle(await m.reins("run", "--detach", "--title", agent, "--agent", agent, marker), "needs_you");
  }
  await m.open(page);
  await expect(card(page).filter({ hasText: command }).filter({ hasText: "[in sub] (Copies it)" })).toHaveCount(2);
  await look(page, "card-gemini");
});
