// Two tasks conflict, and both land from a phone.
import { execFileSync } from "node:child_process";
import { look } from "./look";
import { button, expect, says, sh, test, transcript } from "./machine";

test("a landing's conflict is handed to the agent, and then it lands @full", async ({ m, page }) => {
  const run = (script: string) => execFileSync("sh", ["-ec", script], { cwd: m.work, env: m.env, encoding: "utf8" });
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  m.write("work/.reins.toml", 'check = "echo 3 tests passed"\n');
  run(
    "echo 300 >price; git add .; git commit -qm first; git clone -q --bare . ../origin.git; git remote add origin ~/origin.git",
  );
  await m.up();
  const resolve = sh("git merge main; echo 225 >price; git commit -qam both");
  const ids = [
    await m.run("Lower the price", [sh("echo 250 >price"), says("Lowered.")], "--sandboxed", "--worktree", "lower"),
    await m.run(
      "Cut the price",
      [sh("echo 200 >price"), says("Cut."), resolve, says("Resolved.")],
      "--sandboxed",
      "--worktree",
      "cut",
    ),
  ];
  for (const id of ids) await m.settle(id, "done");
  const sheet = page.getByRole("dialog", { name: "Land" });
  const land = (name = "Land") => sheet.getByRole("button", { name, exact: true }).click();

  await m.open(page, `review/${ids[0]}`);
  await look(page, "review-to-land");
  await button(page, "Land").click();
  await sheet.getByRole("radio", { name: "Squash" }).check();
  await sheet.getByRole("textbox", { name: "The commit's message" }).fill("Lower it to 250");
  await look(page, "land");
  await land();
  await expect(sheet.getByRole("status")).toContainText(
    /Landed on main as \w{10}\.The check passed\. The worktree is released\./,
  );
  await expect(sheet).toContainText("3 tests passed");
  await look(page, "land-done");
  await land("Done");
  await expect(transcript(page).locator(".landed")).toContainText("Landed on main");
  await look(page, "session-landed");

  await page.goto(`${m.url}#/review/${ids[1]}`);
  await button(page, "Land").click();
  await land();
  await expect(sheet.getByRole("alert")).toContainText('conflicts with main in "price"');
  await look(page, "land-conflict");
  await land("Hand to the agent");
  await expect(transcript(page)).toContainText("Resolved.");
  await m.settle(ids[1], "done");
  await page.goto(`${m.url}#/review/${ids[1]}`);
  await button(page, "Land").click();
  await sheet.getByRole("textbox", { name: "The commit's message" }).fill("Meet halfway");
  await sheet.getByRole("checkbox", { name: "Push the base too" }).check();
  await land("Land and push");
  await expect(sheet.getByRole("status")).toContainText("and pushed to origin");
  expect(run("git status -s; cat price; git -C ../origin.git log --format=%s")).toBe(
    "225\nMeet halfway\nLower it to 250\nfirst\n",
  );
});
