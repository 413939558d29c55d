// What the list of worktrees says, and what a release keeps.
import { execFileSync } from "node:child_process";
import { look } from "./look";
import { button, expect, says, test } from "./machine";

test("a release stops sessions, keeps ignored files, and names all that force would delete", async ({ m, page }) => {
  const run = (script: string, cwd = m.work) => execFileSync("sh", ["-ec", script], { cwd, env: m.env, encoding: "utf8" });
  const worktree = async (key: string, script: string) => {
    const id = await m.run(`Work on ${key}`, [says("Fine.")], "--worktree", key);
    await m.settle(id, "done");
    const { cwd } = await m.json("show", id);
    run(script, cwd);
    return { id, cwd };
  };
  const submodule = "git -c protocol.file.allow=always submodule -q";
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  run(`git init -q -b main ../lib; git -C ../lib commit -q --allow-empty -m lib; ${submodule} add ../lib lib
    echo '*.sqlite' >.gitignore; git add .; git commit -qm first; git checkout -qb develop; git commit -q --allow-empty -m own`);
  await m.up();
  const draft = await worktree("draft", `${submodule} update --init; echo draft | tee draft.txt lib/inside.txt >notes.sqlite`);
  await worktree("night", "echo a >a.txt; git add .; git commit -qm a; echo NIGHT >results.sqlite");
  const spare = await worktree("spare", `${submodule} update --init`);
  run("git merge -q --squash reins/night; git commit -qm squashed");
  await m.reins("stop", spare.id);
  await m.settle(spare.id, "stopped");

  await m.open(page, "sessions/worktrees");
  const tree = (name: string) => page.getByRole("listitem", { name });
  await expect(tree("draft").locator(".tag")).toHaveText(["no commits", "1 session running", "uncommitted work"]);
  await expect(tree("night").locator(".tag")).toHaveText(["merged", "1 session running"]);
  await look(page, "worktrees");
  await tree("draft").getByRole("link", { name: "Review" }).click();
  await expect(page.locator(".summary")).toContainText("against develop");
  await expect(page.getByRole("region", { name: "lib", exact: true })).toContainText("A submodule with changes inside");
  await look(page, "worktrees-review");
  await page.goBack();

  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Release 1 unused").click();
  await expect(tree("spare")).toHaveCount(0);
  await button(tree("night"), "Release…").click();
  await button(page, "Stop 1 session and release").click();
  await expect(tree("night")).toHaveCount(0);
  const trash = await page.locator(".kept .path", { hasText: "-night-" }).innerText();
  expect(run("cat files/results.sqlite", trash)).toBe("NIGHT\n");
  await look(page, "worktrees-released");

  await button(tree("draft"), "Release…").click();
  await button(page, "Stop 1 session and release").click();
  await expect(page.locator(".losses dd")).toHaveText(["draft.txt", "lib/inside.txt", "notes.sqlite"]);
  await look(page, "worktrees-refused");
  run("touch late.txt", draft.cwd);
  await button(page, "Force").click();
  await expect(page.locator(".losses dd")).toHaveText(["draft.txt", "late.txt", "lib/inside.txt", "notes.sqlite"]);
  await button(page, "Force").click();
  await expect(page.getByText("None yet.")).toBeVisible();
  expect(run("git branch")).toBe("* develop\n  main\n");
});
