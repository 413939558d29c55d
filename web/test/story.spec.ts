import { button, card, expect, says, sh, startUnconfined, test, transcript } from "./machine";

const question = (text: string, multiSelect: boolean, ...labels: string[]) => ({
  question: text,
  header: "Choice",
  multiSelect,
  options: labels.map((label) => ({ label, description: "A fine choice" })),
});

test("from the printed link to the result @both", async ({ page, m }) => {
  await m.up();
  await expect.poll(() => m.greeting).toMatch(/#\/signin\/\S+\s/);
  await page.goto(m.greeting.match(/http\S+#\/signin\/\S+/)?.[0] ?? "");
  await expect(page.getByText("Nothing needs you")).toBeVisible();
  expect(page.url()).toBe(`${m.url}#/`);
  expect(await page.evaluate(() => document.cookie)).toBe("");

  const questions = [
    question("Which colour?", false, "Red", "Blue"),
    question("Which tools?", true, "Go", "Rust", "Zig"),
    question("What name?", false, "Alpha", "Beta"),
  ];
  const marker = await m.script(
    sh("echo hello > made.txt"),
    [{ tool: "AskUserQuestion", input: { questions } }],
    says("All **finished** now."),
  );
  await page.getByRole("link", { name: "New", exact: true }).click();
  await page.getByLabel("The folder's path").fill(m.work);
  await page.getByLabel("Haiku").check();
  await page.getByLabel("What should the agent do?").fill(`Make a file ${marker}`);
  await startUnconfined(page);

  await expect(card(page, "Run a command")).toContainText("echo hello > made.txt");
  await expect(page).toHaveTitle("(1) reins");
  expect(m.read("work/made.txt")).toBeUndefined();
  await button(page, "Allow").click();
  await expect.poll(() => m.read("work/made.txt")).toBe("hello\n");

  await page.getByRole("link", { name: "Inbox" }).click();
  const form = card(page, "3 questions");
  for (const label of ["Blue", "Go", "Zig"]) await form.getByLabel(label).check();
  await expect(button(form, "Send answers")).toBeDisabled();
  await form.getByLabel("Your own answer to: What name?").fill("Zoë");
  await button(form, "Send answers").click();
  await expect(form).toContainText(/Answered by .*Delivered/);

  await page.getByRole("region", { name: "Finished" }).getByRole("link", { name: "All finished now." }).click();
  await expect(transcript(page).locator("strong")).toHaveText("finished");
  await expect(transcript(page).getByRole("definition")).toHaveText(["Blue", "Go, Zig", "Zoë"]);
  await expect(page.locator(".totals")).toContainText(/360 tokens · .*\$/);
  const heard = await m.heard();
  expect(heard.Model).toContain("haiku");
  for (const answer of ['"Which colour?"="Blue"', '"Which tools?"="Go, Zig"', '"What name?"="Zoë"']) {
    expect(heard.ToolResults.at(-1).Text).toContain(answer);
  }

  await page.getByRole("link", { name: "Inbox" }).click();
  await expect(page.getByText("Nothing needs you")).toBeVisible();
});
