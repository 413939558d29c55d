// Three tasks from a phone: one fails its check and repairs it, one is undone, two conflict, and all land.
import { execFileSync } from "node:child_process";
import { realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { look } from "./look";
import { type Block, button, expect, root, says, send, sh, test, transcript } from "./machine";

const codexSh = (cmd: string): Block[] => [{ tool: "exec_command", input: { cmd } }];
const price = (line: string) => `printf '%s\\n' 'const { dollars } = require("money");' '${line}' >src/price.js`;
const both = "exports.total = (cups, tip = 0) => dollars(tip + cups * (cups < 10 ? 300 : 270));";

test("three tasks are checked, undone and landed @full", async ({ m, page }) => {
  test.slow();
  const run = (script: string) => execFileSync("sh", ["-ec", script], { cwd: m.work, env: m.env, encoding: "utf8" }).trim();
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  m.addCodex();
  for (const name of ["node", "npm"]) symlinkSync(realpathSync(join(dirname(process.execPath), name)), join(m.home, "bin", name));
  run(`sh ${join(root, "e2e/testdata/shop.sh")}`);
  await m.up();
  await m.signIn(page);
  const visit = (...route: string[]) => page.goto(`${m.url}#/${route.join("/")}`);

  const start = async (agent: string, task: string, ...steps: Block[][]) => {
    await visit("new");
    await page.getByRole("radio", { name: agent, exact: true }).check();
    await page.getByRole("radio", { name: "A worktree" }).check();
    await page.getByRole("radio", { name: "After each turn" }).check();
    await page.getByRole("textbox", { name: "What should the agent do?" }).fill(`${task} ${await m.script(...steps)}`);
    await button(page, "Start").click();
    await expect(page).toHaveURL(/#\/s\//);
    return page.url().split("/").at(-1) ?? "";
  };
  const repaired = await start(
    "Claude Code",
    "Give bulk buyers discounts",
    sh(price("exports.total = (cups) => dollars(cups * 270);")),
    says("Done."),
    sh(price("exports.total = (cups) => dollars(cups * (cups < 10 ? 300 : 270));")),
    says("Ten cups or more cost $2.70 each."),
  );
  const undone = await start(
    "Codex",
    "Add the drinks menu",
    codexSh(`echo 'exports.menu = ["tea"];' >src/menu.js`),
    says("Added."),
  );
  const conflicting = await start(
    "Claude Code",
    "Take tips at checkout",
    sh(price("exports.total = (cups, tip = 0) => dollars(tip + cups * 300);")),
    says("The total takes a tip."),
    sh(`git merge main; ${price(both)}; git commit -qam 'Merge main'`),
    says("Resolved."),
  );
  await visit();
  await expect(page.locator(".row .checked")).toHaveText(Array(3).fill(/check passed 1 file/), { timeout: 120_000 });
  await look(page, "inbox-checked");
  expect((await m.events(repaired, "job")).filter(({ job }) => job.state === "failed")).toHaveLength(1);

  await visit("s", undone);
  await send(page, `Tidy up. ${await m.script(codexSh("rm -rf src"), says("Tidied."))}`);
  await expect(transcript(page)).toContainText("The agent has had 3 tries", { timeout: 120_000 });
  await page.getByRole("link", { name: "Review changes" }).click();
  await expect(page.locator(".change-head .path")).toHaveText(["src/price.js"]);
  await button(page, "Undo").click();
  await look(page, "undo-failed-turn");
  await page.getByRole("button", { name: /^Undo turn/ }).click();
  await button(page, "Done").click();
  await expect(page.locator(".change-head .path")).toHaveText(["src/menu.js"]);

  const sheet = page.getByRole("dialog", { name: "Land" });
  const land = async (id: string) => {
    await visit("review", id);
    await button(page, "Land").click();
    await button(sheet, "Land").click();
  };
  for (const id of [repaired, undone]) {
    await land(id);
    await button(sheet, "Done").click();
  }
  await land(conflicting);
  await expect(sheet).toContainText("src/price.js");
  await look(page, "land-conflicting");
  await button(sheet, "Hand to the agent").click();
  await expect(transcript(page)).toContainText("Resolved.");
  await m.settle(conflicting, "done");
  await land(conflicting);
  await button(sheet, "Done").click();
  await look(page, "session-landed");

  expect(run("npm test >/dev/null; tail -n 1 src/price.js; git ls-files src; git status --porcelain")).toBe(
    `${both}\nsrc/menu.js\nsrc/price.js`,
  );
  expect(await m.json("worktrees")).toEqual([]);
});
