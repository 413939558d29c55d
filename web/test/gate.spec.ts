import { readFileSync } from "node:fs";
import { look } from "./look";
import { button, card, expect, sh, test } from "./machine";

test.beforeEach(async ({ page, m }) => {
  await m.up();
  await m.signIn(page);
});

test("allow similar shows what it covers, spares the next ask, and can be removed", async ({ page, m }) => {
  const id = await m.run("Marks", [sh("touch one"), sh("touch two"), sh("git push")]);
  await button(card(page, "Marks"), "Allow similar").click();
  const sheet = page.getByRole("dialog");
  await sheet.getByLabel("This repository").check();
  await expect(sheet).toContainText("touch *");
  await expect(sheet).toContainText(`${m.work} on laptop`);
  expect(await m.json("grants")).toEqual([]);
  await button(sheet, "Allow and save").click();

  const pushing = page.getByRole("article").filter({ hasText: "git push" });
  await expect(pushing).toContainText("git-push");
  await expect(button(pushing, "Allow")).toBeVisible();
  await expect(button(pushing, "Allow similar")).toHaveCount(0);
  expect(m.read("work/two")).toBe("");

  await page.getByRole("link", { name: "Gate" }).click();
  const grants = page.getByRole("region", { name: "Grants" });
  await expect(grants).toContainText("touch *");
  await button(grants, "Remove").click();
  await expect(grants).not.toContainText("touch *");
  expect(await m.json("grants")).toEqual([]);

  await page.goto(`${m.url}#/gate/audit/${id}`);
  await page.getByLabel("Verdicts").check();
  await expect(page.locator(".entry")).toHaveText([
    /ask.*git push.*rule git-push/,
    /allow.*touch two.*rule grant/,
    /agent.*touch one/,
  ]);
  const saved = page.waitForEvent("download");
  await button(page, "Export").click();
  const rows = readFileSync(await (await saved).path(), "utf8")
    .trim()
    .split("\n");
  expect(rows.map((line) => JSON.parse(line).action)).toEqual(["agent", "allow", "ask"]);
});

test("a policy is refused with its line, replayed, saved and enforced", async ({ page, m }) => {
  await m.settle(await m.run("Listing", [sh("ls -a")]), "done");
  await page.goto(`${m.url}#/gate`);
  const source = page.getByLabel("The policy, in TOML");
  const text = '[budget]\nsession_tokens = 50\n[[rule]]\nname = "no-lists"\naction = "deny"\ntool = "shell"\ncommand = "ls *"\n';
  await source.fill(text.replace("command", "comand"));
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("line 7");

  await source.fill(text);
  await page.reload();
  await button(page, "Replay").click();
  await expect(page.locator(".replay")).toContainText(/1 of 1 past calls.*agent → deny.*ls -a/);
  expect((await m.api("GET", "policy")).text).toBe("");
  await button(page, "Save").click();
  await page.getByLabel("A command line").fill("true && ls");
  await expect(page.getByRole("region", { name: "Try a call" })).toContainText("no-lists");
  await expect(page.getByText("up to date")).toBeVisible();

  const id = await m.run("Spender", [sh("ls")]);
  await page.getByRole("link", { name: "Inbox" }).click();
  await expect(card(page, "Spender")).toContainText("Go on past the budget");
  await button(card(page, "Spender"), "Allow").click();
  await m.settle(id, "done");
  expect((await m.heard()).ToolResults[0].Text).toContain("no-lists");
});

test("a rule that can never act is refused or warned of, and a check meets an agent's own name", async ({ page, m }) => {
  await page.goto(`${m.url}#/gate`);
  const source = page.getByLabel("The policy, in TOML");
  const rule = (action: string, tool: string, command: string) =>
    `[[rule]]\naction = "${action}"\ntool = "${tool}"\ncommand = "${command}"\n`;
  await source.fill(rule("deny", "shel", "rm *"));
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText('did you mean "shell"?');

  await source.fill(rule("allow", "shell", "git push *") + rule("allow", "Bash", "make *"));
  await button(page, "Save").click();
  await expect(page.getByRole("region", { name: "Rules" })).toContainText(/Line 1: .* It needs lift = "git-push"/);
  await page.getByLabel("A command line").fill("make test");
  await expect(page.getByRole("region", { name: "Try a call" })).toContainText("Allowed by line 5");
  await look(page, "policy-warning");
});

test("an unknown cost is not drawn as none", async ({ page, m }) => {
  await m.settle(await m.reins("run", "--detach", "--model", "our-own-model", "hello"), "done");
  await page.goto(`${m.url}#/gate/usage`);
  await expect(page.locator(".figures")).toContainText(/Today\s*cost unknown\s*120 tokens/);
  await page.getByLabel("Cost").check();
  await expect(page.locator(".column-bar.unknown")).toHaveCount(1);
  await expect(page.getByRole("main")).not.toContainText("$0");
});

test("a budget in dollars is not shown as holding what it cannot count", async ({ page, m }) => {
  await m.api("PUT", "policy", { text: "[budget]\nday_usd = 5\n" });
  const id = await m.reins("run", "--detach", "--title", "Unpriced", "--model", "our-own-model", "hello");
  await m.settle(id, "done");
  await m.reins("send", id, "again");
  await page.goto(`${m.url}#/inbox`);
  await expect(card(page, "Unpriced")).toContainText(/Go on outside the budget.*cannot count it/);
  await look(page, "budget-uncounted-ask");
  await page.goto(`${m.url}#/gate/usage`);
  await expect(page.getByRole("main")).toContainText(/Budget \$5.*does not count usage whose cost is unknown/);
  await look(page, "budget-uncounted");
});
