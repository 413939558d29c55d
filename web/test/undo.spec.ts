// A bad turn is looked at, taken back, and brought back.
import { execFileSync } from "node:child_process";
import { look } from "./look";
import { button, expect, says, sh, test, transcript } from "./machine";

test("a turn is reviewed, undone and redone", async ({ m, page }) => {
  const run = (script: string) => execFileSync("sh", ["-ec", script], { cwd: m.work, env: m.env, encoding: "utf8" }).trim();
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  run("mkdir src; echo 'export const price = 300;' >src/price.js; git add .; git commit -qm first");
  await m.up();
  await m.reins("policy", "set", m.write("policy.toml", '[[rule]]\naction = "allow"\ntool = "*"\n'));
  const id = (
    await m.reins("run", "--detach", `Write the notes ${await m.script(sh("echo cups >notes.txt"), says("Written."))}`)
  ).trim();
  await m.settle(id, "done");
  const wreck = await m.script(sh("rm -rf src; echo tidy >>notes.txt"), says("Tidied."));
  await m.reins("send", id, `Tidy up <b>everything</b> that is no longer needed ${wreck}`);
  await m.settle(id, "done");

  await m.open(page, `review/${id}`);
  await page.getByRole("radio", { name: "Turns" }).check();
  await expect(page.locator(".turns li")).toHaveText([/Turn 2Tidy up <b>.*2 files/, /Turn 1Write the notes.*1 file/]);
  await look(page, "turns");
  await page.getByRole("link", { name: /Turn 2/ }).click();
  await expect(page.locator(".change-head .path")).toHaveText(["notes.txt", "src/price.js"]);
  await expect(page.locator(".ln.added code")).toHaveText(["tidy"]);
  await look(page, "turn");

  run("echo mine >>notes.txt");
  await button(page, "Undo").click();
  const sheet = page.getByRole("dialog", { name: "Undo" });
  await button(sheet, "Undo turn 2").click();
  await expect(sheet.getByRole("alert")).toContainText('"notes.txt"');
  await look(page, "undo-refused");
  expect(run("ls")).toBe("notes.txt");
  await button(sheet, "Force").click();
  await expect(sheet.getByRole("status")).toContainText("Undid turn 2: 2 files restored.");
  await look(page, "undone");
  expect(run("cat notes.txt src/*")).toBe("cups\nexport const price = 300;");

  await button(sheet, "Redo turn 2").click();
  await expect(sheet.getByRole("status")).toContainText("Redid turn 2");
  expect(run("ls; cat notes.txt")).toBe("notes.txt\ncups\ntidy\nmine");
  await button(sheet, "Done").click();
  await page.goto(`${m.url}#/s/${id}`);
  await expect(transcript(page)).toContainText("Undid turn 2");
  await look(page, "undo-in-log");
});
