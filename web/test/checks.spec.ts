// A worktree is set up, its work is checked, and its review is ticked off.
import { execFileSync } from "node:child_process";
import { look } from "./look";
import { button, expect, says, sh, test, transcript } from "./machine";

const before = `/* Prices are
   in cents. */
export const total = (cups) => cups * 300;
`;

test("a failed check is mended, goes stale, and is run again from the review", async ({ m, page }) => {
  const run = (script: string, cwd = m.work) => execFileSync("sh", ["-ec", script], { cwd, env: m.env, encoding: "utf8" });
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  m.write("work/price.js", before);
  m.write("work/check.sh", "echo 'testing <b>prices</b>'; grep 250 price.js || { echo 'expected 250'; exit 1; }");
  m.write("work/.reins.toml", 'setup = "echo added 3 packages"\ncheck = "sh check.sh"\n');
  run("git add .; git commit -qm first");
  await m.up();

  await m.open(page, "new");
  await page.getByRole("radio", { name: "A worktree" }).check();
  await page.getByRole("radio", { name: "After each turn" }).check();
  const steps = [
    sh("sed -i s/300/200/ price.js; echo Cheaper >NEWS"),
    says("Done."),
    sh("sed -i s/200/250/ price.js"),
    says("Mended."),
  ];
  await page.getByRole("textbox", { name: "What should the agent do?" }).fill(`Lower the price ${await m.script(...steps)}`);
  await look(page, "new-check");
  await button(page, "Start").click();
  await expect(transcript(page).locator(".item-job summary")).toHaveText([/Set-up.*done/, /Check.*failed/, /Check.*passed/]);
  await expect(transcript(page).locator(".job-output")).toHaveText("$ sh check.sh\ntesting <b>prices</b>\nexpected 250\n");
  await look(page, "session-checked");
  const [{ id, cwd }] = await m.json("ls");
  await page.goto(`${m.url}#/sessions`);
  await expect(page.locator(".row .checked")).toHaveText("check passed 2 files +2 −1");
  await look(page, "sessions-checked");

  await page.goto(`${m.url}#/review/${id}`);
  const file = (name: string) => page.getByRole("region", { name, exact: true });
  await expect(file("price.js").locator(".added .hljs-number")).toHaveText("250");
  await expect(file("price.js").locator(".hljs-comment")).toHaveText(["/* Prices are", "   in cents. */"]);
  await file("NEWS").getByRole("checkbox", { name: "Seen" }).check();
  await look(page, "review-checked");
  await file("price.js").getByRole("checkbox", { name: "Seen" }).check();
  run("sed -i s/250/240/ price.js", cwd);
  await page.reload();
  await expect(page.locator(".summary")).toContainText("1 seen");
  await expect(file("price.js").getByRole("checkbox", { name: "Seen" })).not.toBeChecked();
  await expect(page.locator(".review-dock")).toContainText("check stale");

  await button(page, "Check").click();
  const sheet = page.getByRole("dialog", { name: "Check" });
  await expect(sheet).toContainText("check failed");
  await expect(sheet.locator(".job-output")).toContainText("expected 250");
  await look(page, "review-check");
  await sheet.getByRole("textbox", { name: "The command" }).fill("grep 240 price.js");
  await button(sheet, "Check again").click();
  await expect(sheet).toContainText("check passed");
});
