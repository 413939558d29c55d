// A review's comments, while the agent goes on changing the code under them.
import { look } from "./look";
import { bubble, button, expect, says, sh, test } from "./machine";

const code = "function a() {\n  check();\n  return null;\n}\nfunction b() {\n  load();\n  return null;\n}\nconst limit = 3;\n";

test.beforeEach(async ({ m }) => {
  await m.up();
  await m.reins("policy", "set", m.write("policy.toml", '[[rule]]\naction = "allow"\ntool = "*"\n'));
  m.write("work/code.js", code);
});

test("a comment follows its line, or is marked outdated @both", async ({ page, m }) => {
  const id = await m.run("Code", [says("Written.")]);
  await m.settle(id, "done");
  await m.open(page, "review", id);
  for (const [line, text] of Object.entries({ 3: "Throw here.", 7: "Return the result.", 9: "Why three?" })) {
    await button(page, `Comment on line ${line}`).click();
    await page.keyboard.type(text);
  }
  // The first of two equal lines goes, and the second moves.
  const changed = `// one\n// two\n// three\n${code.replace("  return null;\n", "")}`;
  await m.reins("send", id, await m.script(sh(`cp ${m.write("changed.js", changed)} code.js`)));
  await expect(page.locator(".lines")).toContainText("// three");
  await expect(page.locator(".ln:has(+ .comment) button")).toHaveText(["9", "11"]);
  await page.keyboard.type(" Really.");
  const outdated = page.getByRole("region", { name: "Outdated comments" });
  await expect(outdated.getByRole("textbox")).toHaveValue("Throw here.");
  await look(page, "review-outdated");

  // A change that no turn announced is found on sending.
  await m.settle(id, "done");
  m.write("work/code.js", `// zero\n${changed}`);
  await button(page, "Send 3 comments…").click();
  await button(page, "Send to the agent").click();
  const sent = bubble(page, "review comments");
  await expect(sent).toContainText(/code.js:3 \(outdated[^\n]*\n> {3}return null;\nThrow here\./);
  await expect(sent).toContainText("code.js:10\n>   return null;\nReturn the result.");
  await expect(sent).toContainText("code.js:12\n> const limit = 3;\nWhy three? Really.");
});

test("typing goes on in a comment whose file is emptied and written again", async ({ page, m }) => {
  const id = await m.run("Code", [says("Written.")]);
  await m.settle(id, "done");
  await m.open(page, "review", id);
  const rewrite = async (text: string) => {
    m.write("work/code.js", text);
    await page.evaluate(() => dispatchEvent(new Event("online")));
  };
  await button(page, "Comment on line 2").click();
  await page.keyboard.type("one");
  await rewrite("");
  await expect(page.locator(".lines")).toHaveCount(0);
  await expect(page.getByRole("region", { name: "Outdated comments" }).getByRole("textbox")).toBeFocused();
  await page.keyboard.type(" two");
  await rewrite(`// new\n${code}`);
  await expect(page.locator(".ln:has(+ .comment) button")).toHaveText(["3"]);
  await page.keyboard.type(" three");
  await expect(page.getByRole("textbox", { name: "Comment" })).toHaveValue("one two three");
});

test("an empty comment counts for nothing", async ({ page, m }) => {
  const id = await m.run("Code", [says("Written.")]);
  await m.settle(id, "done");
  await m.open(page, "review", id);
  await button(page, "Comment on line 2").click();
  await m.reins("send", id, await m.script(sh("echo '// more' >>code.js")));
  await expect(page.locator(".lines")).toContainText("// more");
  await expect(page.getByRole("button", { name: /^Send \d/ })).toHaveCount(0);
});

test("a comment that the first release stored is still on its line", async ({ page, m }) => {
  const id = await m.run("Code", [says("Written.")]);
  await m.open(page);
  const stored = [2, 6].map((number) => ({
    path: "code.js",
    removed: false,
    number,
    quote: code.split("\n")[number - 1],
    text: `on ${number}`,
  }));
  await page.evaluate(
    ([key, value]) => localStorage.setItem(`reins / ${JSON.parse(localStorage["reins / sign-in"]).id} ${key}`, value),
    [`draft ${id} comments`, JSON.stringify(stored)],
  );
  await page.goto(`${m.url}#/review/${id}`);
  await expect(page.locator(".ln:has(+ .comment) button")).toHaveText(["2", "6"]);
  await button(page, "Remove the comment").first().click();
  await expect(page.getByRole("textbox", { name: "Comment" })).toHaveValue("on 6");
});
