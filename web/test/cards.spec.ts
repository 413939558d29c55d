import type { Locator, Page } from "@playwright/test";
import { button, card, composer, expect, type Machine, says, sh, transcript } from "./machine";
import { test } from "./servers";

test.beforeEach(({ m }) => m.up());

const top = async (what: Locator) => (await what.boundingBox())?.y;

/** A click that has to wait for its button would otherwise scroll, in another way at each try. */
const inPlace = { scroll: "none" } as const;

/** Notes every place that an element takes from now on, frame by frame. */
async function places(what: Locator) {
  const seen = await what.evaluateHandle((el) => {
    const tops = new Set<number>();
    const note = () => tops.add(Math.round(el.getBoundingClientRect().top));
    // After the frame, so that only what was painted counts.
    const each = () => requestAnimationFrame(() => new ResizeObserver((_, self) => after(self)).observe(document.body));
    const after = (self: ResizeObserver) => {
      self.disconnect();
      note();
      each();
    };
    note();
    each();
    return tops;
  });
  return () => seen.evaluate((tops) => [...tops]);
}

async function waiting(m: Machine, page: Page, title: string, command = `touch ${title}`) {
  const id = await m.run(title, [sh(command)]);
  await expect(card(page, title)).toBeAttached();
  return id;
}

const askOf = async (m: Machine, session: string) => (await m.api("GET", "asks")).items.find((a) => a.session === session).id;

test("a denial carries its note", async ({ page, m }) => {
  await m.open(page);
  const id = await waiting(m, page, "never");
  await button(page, "Deny…").click();
  await page.getByLabel("A note for the agent").fill("use the staging copy");
  await button(page, "Deny").click();
  await expect(card(page)).toContainText(/Denied by .*Delivered/);
  await m.settle(id, "done");
  expect((await m.heard()).ToolResults).toMatchObject([{ IsError: true, Text: expect.stringContaining("use the staging copy") }]);
  expect(m.read("work/never")).toBeUndefined();
});

test("a plan is read and approved", async ({ page, m }) => {
  const id = await m.run("Think", [], "--mode", "plan");
  await m.settle(id, "done");
  const write = (file_path: string, content: string) => [{ tool: "Write", input: { file_path, content } }];
  const plan = write(await m.planFile(), "# The plan\n\n1. Write `made`");
  await m.reins("send", id, await m.script(plan, [{ tool: "ExitPlanMode" }], write(`${m.work}/made`, "as planned")));
  await m.open(page, "s", id);
  await expect(card(page).getByRole("heading")).toHaveText("The plan");
  await expect(card(page).getByRole("listitem")).toHaveText("Write made");
  await button(page, "Auto-edit").click();
  await expect.poll(() => m.read("work/made")).toBe("as planned");
  await expect(page.locator(".totals")).toContainText("Accept edits");
});

test("cards in the inbox do not move @both", async ({ page, m }) => {
  await page.clock.install();
  await m.open(page);
  const first = await waiting(m, page, "first");
  await waiting(m, page, "second");
  await waiting(m, page, "third");
  const third = await places(button(card(page, "third"), "Allow"));

  await m.reins("deny", await askOf(m, first));
  await expect(card(page, "first")).toContainText("Denied by");
  await button(card(page, "second"), "Allow").click(inPlace);
  await expect(card(page, "second")).toContainText("Delivered");
  const fourth = await waiting(m, page, "fourth", `touch fourth ${"\n#".repeat(12)}`);
  await page.clock.fastForward(10_000);
  await expect(card(page).locator(".title")).toHaveText(["first", "second", "third", "fourth"]);
  expect(await third()).toHaveLength(1);

  // The last card's going would let a scrolled list slide down.
  await m.reins("approve", await askOf(m, fourth));
  await expect(page.getByText("1 needs you · 3 finished")).toBeVisible();
  await page.locator(".scroll").evaluate((el) => el.scrollTo(0, el.scrollHeight));
  const before = await top(card(page, "third"));
  await page.clock.runFor(10_000);
  expect(await top(card(page, "third"))).toBe(before);

  await button(page, "Clear 3 settled").click();
  await expect(card(page).locator(".title")).toHaveText(["third"]);
  expect(m.read("work/third")).toBeUndefined();
});

test("rows that leave a scrolled inbox move no card", async ({ page, m }) => {
  await m.open(page);
  const done = await m.run("Finished", [says("Done.")]);
  await m.settle(done, "done");
  for (const title of ["first", "second", "third"]) await waiting(m, page, title, `touch ${title} ${"\n#".repeat(6)}`);
  const finished = page.getByRole("region", { name: "Finished" });
  await expect(finished).toBeAttached();
  const scrolled = await page.locator(".scroll").evaluate(async (el) => {
    el.scrollTo(0, el.scrollHeight);
    await new Promise((done) => el.addEventListener("scroll", done, { once: true }));
    return el.scrollTop;
  });
  expect(scrolled).toBeGreaterThan(0);
  const before = await top(card(page, "third"));
  await m.api("PATCH", `sessions/${done}`, { unread: false });
  await expect(finished).toHaveCount(0);
  expect(await top(card(page, "third"))).toBe(before);
});

test("cards in a session do not move", async ({ page, m }) => {
  const read = (name: string) => ({ tool: "Read", input: { file_path: m.write(name, `TEXT-OF-${name}`) } });
  const id = await m.run("Two at once", [[read("a"), { hold: "b" }, { text: "line\n\n".repeat(30) }, read("b")]]);
  await m.open(page, "s", id);
  const about = (name: string) => card(page).filter({ hasText: `${m.home}/${name}` });
  await expect(button(about("a"), "Allow")).toBeEnabled();
  const first = await places(button(about("a"), "Allow"));
  await m.release("b");
  await button(about("b"), "Allow").click(inPlace);
  await expect(about("b")).toHaveCount(0);
  expect(await first()).toHaveLength(1);
  const [last, cancel] = [await page.getByLabel("Interrupt").boundingBox(), await button(page, "Cancel the turn").boundingBox()];
  expect(last.x + last.width).toBeLessThan(cancel.x);
  await button(about("a"), "Allow").click();
  await m.settle(id, "done");
  expect([await m.timesHeard("TEXT-OF-a"), await m.timesHeard("TEXT-OF-b")]).toEqual([1, 1]);
});

test("S9: a late answer is told who was first", async ({ page, m, browser, relay }) => {
  await m.open(page);
  const away = await (await browser.newContext()).newPage();
  await m.signIn(away, relay.url);
  const id = await waiting(m, page, "contested");
  await expect(card(away)).toBeVisible();
  relay.cuts = "/api/v1/events";
  await away.evaluate(() => dispatchEvent(new Event("online")));
  await expect(away.getByText("No link to the hub")).toBeVisible();

  await m.reins("deny", await askOf(m, id), "-m", "from the terminal");
  await expect(card(page)).toContainText("Denied by");
  await expect(button(page, "Allow")).toHaveCount(0);
  const reply = away.waitForResponse("**/answer");
  await button(away, "Allow").click();
  expect(await (await reply).json()).toMatchObject({ code: "ask_settled" });
  await expect(card(away)).toContainText("Already answered. Denied by");
  await away.context().close();

  await m.settle(id, "done");
  expect(await m.events(id, "answer")).toHaveLength(1);
  expect((await m.heard()).ToolResults).toMatchObject([{ IsError: true }]);
  expect(m.read("work/contested")).toBeUndefined();
});

test("a huge input cannot be allowed unseen", async ({ page, m }) => {
  const content = `${"a line of filler\n".repeat(20_000)}THE-VERY-END`;
  await m.run("Huge", [[{ tool: "Write", input: { file_path: `${m.work}/huge`, content } }]]);
  await m.open(page);
  await expect(card(page)).toContainText("Only the start is shown");
  await expect(button(page, "Allow")).toHaveAttribute("aria-disabled", "false");
  await expect(button(page, "Allow")).toBeDisabled();
  await page.getByRole("button", { name: "Show all" }).click();
  expect(await page.getByLabel("The whole input").textContent()).toContain("filler\nTHE-VERY-END");
  await button(page, "Allow").click();
  await expect.poll(() => m.read("work/huge")?.length).toBe(content.length);
});

test("an input that nests deeply is shown whole, and flat", async ({ page, m }) => {
  await m.run("Deep", [[{ tool: "Write", input: { file_path: `${m.work}/deep`, content: "x".repeat(300_000) } }]]);
  const deep = `${"[".repeat(9995)}1,{"a":"b","c":null}${"]".repeat(9995)}`;
  // Claude Code passes on no input as deep as other agents may.
  await page.context().route("**/blobs/*", (route) => route.fulfill({ body: `{"extra":${deep}}` }));
  await m.open(page);
  await page.getByRole("button", { name: "Show all" }).click();
  expect(await page.getByLabel("The whole input").textContent()).toBe(`extra: ${deep}`);
});

test("a card hides no character and no argument", async ({ page, m }) => {
  const command = "touch a\u202Egpj.sh b\u200Bc\u00A0d\u{E0041}";
  await m.run("Hidden", [[{ tool: "Bash", input: { command, run_in_background: false } }]]);
  await m.open(page);
  await expect(card(page).locator(".command")).toHaveText("touch aU+202Egpj.sh bU+200BcU+00A0dU+E0041");
  await expect(card(page).locator(".members")).toHaveText("run in backgroundfalse");
});

test("the keyboard alone clears the inbox @desk", async ({ page, m }) => {
  await m.open(page);
  await waiting(m, page, "yes");
  const denied = await waiting(m, page, "no");
  await expect(button(card(page, ", no"), "Allow")).toBeEnabled();
  await page.keyboard.press("a"); // no card has the focus
  await page.keyboard.type("jjd");
  await expect(page.getByLabel("A note for the agent")).toBeFocused();
  await page.keyboard.type("ask again in a day\n");
  await m.settle(denied, "done");
  expect(await m.timesHeard("ask again in a day")).toBe(1);
  expect(m.read("work/yes")).toBeUndefined();
  await page.keyboard.type("kao");
  await expect.poll(() => m.read("work/yes")).toBe("");
  await expect(page.getByRole("heading", { name: "yes" })).toBeVisible();
  await page.keyboard.type("cone");
  await page.keyboard.press("Shift+Enter");
  await expect(composer(page)).toHaveValue("one\n");
  await page.keyboard.type(`${await m.script(says("Two lines came."))}\n`);
  await expect(transcript(page)).toContainText("Two lines came.");
  await page.keyboard.press("Escape");
  for (const [key, name] of Object.entries({ s: "Sessions", ",": "Settings", i: "Inbox", "/": "Search" })) {
    await page.keyboard.press(key);
    await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
  }
  await expect(page.getByRole("searchbox")).toBeFocused();
});
