// From a worktree of its own, through a review.
import { execFileSync } from "node:child_process";
import { look } from "./look";
import { bubble, button, expect, says, sh, startUnconfined, test, transcript } from "./machine";

const before = `// Prices are in cents.
export function total(cups, member) {
  let sum = cups * 300;
  if (cups > 10) sum *= 0.9;
  return sum;
}
`;

test("a session in a worktree is reviewed", async ({ m, page }) => {
  const run = (script: string, cwd = m.work) => execFileSync("sh", ["-ec", script], { cwd, env: m.env, encoding: "utf8" });
  m.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  m.write("work/src/price.js", before);
  m.write("work/notes.txt", "MENTIONED-CONTENT\n");
  run("seq 30 >old.txt; git add .; git commit -qm first; git branch next");
  await m.up();
  await m.reins("policy", "set", m.write("policy.toml", '[[rule]]\naction = "allow"\ntool = "*"\n'));
  const after = m.write("after.js", before.replace("> 10) sum *= 0.9;", ">= 10 || member) sum *= 0.9; // see @notes.txt"));

  await m.open(page, "new");
  await page.getByRole("radio", { name: "A worktree" }).check();
  const marker = await m.script(sh(`cp ${after} src/price.js && git commit -qam discount`), says("Members get the discount."));
  await page.getByRole("textbox", { name: "What should the agent do?" }).fill(`Give members a discount ${marker}`);
  const name = page.getByRole("textbox", { name: "The worktree's name" });
  await expect(name).toHaveAttribute("placeholder", "give-members-discount");
  await name.fill("discount");
  await page.getByRole("combobox", { name: "From" }).selectOption("next");
  await look(page, "new-worktree");
  await startUnconfined(page);
  await expect(transcript(page)).toContainText("Members get the discount.");
  const [{ id, cwd, worktree_base }] = await m.json("ls");
  expect(worktree_base).toBe("next");
  await m.settle(id, "done");
  run(
    `mv old.txt new.txt; printf 'a\\0' >logo.png; seq 40000 >long.txt; echo '<img src=x>' >'a #1?.md'; ln -s ~/policy.toml out`,
    cwd,
  );

  await page.getByRole("link", { name: "Review changes" }).click();
  const file = (name: string) => page.getByRole("region", { name, exact: true });
  await expect(page.locator(".change-head .path")).toHaveText([
    "a #1?.md",
    "logo.png",
    "long.txt",
    "old.txt → new.txt",
    "out",
    "src/price.js",
  ]);
  await expect(file("a #1?.md").locator("code")).toHaveText("<img src=x>");
  await expect(file("logo.png")).toContainText("A binary file.");
  await file("src/price.js").getByText("see @notes.txt").click();
  await page.keyboard.type("Round this.");
  await button(file("src/price.js"), "Comment on removed line 4").click();
  await page.keyboard.type("Was this a bug?");
  await look(page, "review");
  await file("long.txt").getByRole("button").click();
  await button(page, "Load the rest").click();
  await expect(button(page, "Show more of 40,000 lines")).toBeVisible();

  await page.getByRole("radio", { name: "Uncommitted" }).check();
  await expect(page.locator(".summary")).toContainText("5 files");
  await page.getByRole("radio", { name: "Files" }).check();
  await expect(page.locator(".named .path")).toHaveText(["src", "a #1?.md", "logo.png", "long.txt", "new.txt", "notes.txt"]);
  await look(page, "review-folder");
  await page.getByRole("link", { name: "src" }).click();
  await page.getByRole("link", { name: "price.js" }).click();
  await page.reload();
  await expect(page.getByRole("textbox", { name: "Comment" })).toHaveValue("Round this.");
  await look(page, "review-file");
  await page.goto(`${m.url}#/review/${id}/file/out`);
  await expect(page.getByText("leads out of the repository")).toBeVisible();

  await button(page, "Send 2 comments…").click();
  await page.getByRole("textbox", { name: "Anything else" }).fill(`Then commit. ${await m.script(says("Rounded."))}`);
  await look(page, "review-send");
  await button(page, "Send to the agent").click();
  await expect(transcript(page)).toContainText("Rounded.");
  await expect(bubble(page, "review comments")).toContainText(
    `src/price.js:4
>   if (cups >= 10 || member) sum *= 0.9; // see @notes.txt
Round this.

src/price.js:4 (a removed line, by its old number)
>   if (cups > 10) sum *= 0.9;
Was this a bug?`,
  );
  expect([await m.timesHeard("Round this."), await m.timesHeard("MENTIONED-CONTENT")]).toEqual([1, 0]);
  await look(page, "review-sent");
});
