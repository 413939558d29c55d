// Text from agents and people stays text, and no amount of it stops the page.
import { readFileSync } from "node:fs";
import { lex } from "../src/ui/lex";
import { bubble, button, card, expect, says, send, transcript } from "./machine";
import { test } from "./servers";

test("markup, script links and remote images stay inert", async ({ page, m, serve }) => {
  const requests: string[] = [];
  const away = await serve((req, res) => res.end(String(requests.push(req.url ?? ""))));
  const html = `<img src=${away}i onerror=alert(1)><script src=${away}s></script>`;
  const name = "<img src=x onerror=alert(1)>.txt";
  const markdown = [
    html,
    `![a picture](${away}p) [web](${away}w) <iframe src="${away}f"></iframe>`,
    "[one](javascript:alert(1)) [two]( JaVaScRiPt:alert(1)) <javascript:alert(1)> [three](data:text/html,x) [four](api/v1/info)",
    "[five][ref]\n\n[ref]: javascript:alert(1)",
    `\`\`\`html\n${html}\n\`\`\``,
  ].join("\n\n");
  page.on("dialog", () => requests.push("a dialog"));
  await m.up();
  const write = { tool: "Write", input: { file_path: `${m.work}/${name}`, content: html } };
  const id = await m.run(html, [[...says(markdown), write]]);
  const inert = async (text: string) => {
    await expect(page.getByRole("main")).toContainText(text);
    await expect(page.locator("main :is(img, script, iframe)")).toHaveCount(0);
  };

  await m.open(page, "s", id);
  await expect(card(page).locator(".path")).toHaveText(name);
  await expect(page.locator(".hljs-name").first()).toBeAttached();
  await page.getByLabel("Attach files").setInputFiles({ name, mimeType: "text/html", buffer: Buffer.from(html) });
  await expect(button(page, name)).toBeVisible();
  await send(page, `mine ${html}`);
  await expect(bubble(page, `mine ${html}`)).toContainText("queued");
  await inert("[image: a picture]");
  const links = await page.locator(".prose a").evaluateAll((all) => all.map((a) => a.getAttribute("href")));
  expect(links).toEqual([`${away}p`, `${away}w`]);

  // What the page saves has the page's origin, so it must not be HTML to a browser that opens it instead.
  const [download, reply] = [page.waitForEvent("download"), page.waitForResponse(/blobs\//)];
  await button(page, name).click();
  expect((await reply).headers()["content-type"]).toBe("text/plain; charset=utf-8");
  expect(readFileSync(await (await download).path(), "utf8")).toBe(html);
  for (const route of ["", "sessions", "search/onerror"]) {
    await page.goto(`${m.url}#/${route}`);
    await inert(html);
  }
  expect(requests).toEqual([]);
});

const fill = (unit: string, size = 64_000) => unit.repeat(size / unit.length);
const awkward = {
  emphasis: `${fill("*", 32_000)}a${fill("*", 32_000)}`,
  underscores: fill(`x${fill('"_a ', 3900)}\n\n`),
  brackets: fill("[", 32_000) + fill("]", 32_000),
  quotes: `${fill(">")}x`,
  lists: `${fill("- ")}x`,
  lazy: fill("- a\n|"),
  blanks: `[a](b${fill(" ")}x`,
  cells: `${fill("|a", 4000)}\n${fill("|-", 4000)}\n${fill("a\n", 3000)}`,
};

test("awkward Markdown is left plain, and a long report is not", () => {
  for (const [name, text] of Object.entries(awkward)) expect(JSON.stringify(lex(text)), name).toContain('"type":"plain"');
  const section = `## Part\n\nSome **bold** words, \`code\` and [a link](https://example.com). ${fill("More words. ", 300)}

- one
  - two

| a | b |
|---|---|
| 1 | 2 |

`;
  expect(JSON.stringify(lex(fill(section)))).not.toContain('"type":"plain"');
});

test("a page full of awkward Markdown still works", async ({ page, m }) => {
  await m.up();
  const texts = [...Object.values(awkward), `\`\`\`ini\n${fill("a", 11_000)}\n\`\`\``];
  await m.open(page, "s", await m.run("Awkward", [texts.map((text) => ({ text }))]));
  await expect(page.locator(".item-message")).toHaveCount(texts.length);
  expect(await transcript(page).locator("*").count()).toBeLessThan(2000);
  await send(page, "still here");
  await expect(bubble(page, "still here")).toContainText("delivered");
});
