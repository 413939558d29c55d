import { look } from "./look";
import { button, card, expect, says, sh, test, transcript } from "./machine";

test("a card marks where a secret was masked, and the call has the real one", async ({ page, m }) => {
  m.env.DEPLOY_TOKEN = "k3jx9qzlm2vb8rt5yw1hn7cd4fg6";
  await m.up();
  const id = await m.run("Deploy", [sh(`echo ${m.env.DEPLOY_TOKEN} | tee token.txt`), says("Saved.")]);
  await m.open(page, "s", id);
  await expect(card(page).locator(".command mark")).toHaveText("‹masked DEPLOY_TOKEN›");
  await look(page, "card-masked");
  await button(page, "Allow").click();
  await expect(transcript(page)).toContainText("Saved.");
  expect(m.read("work/token.txt")).toBe(`${m.env.DEPLOY_TOKEN}\n`);
  expect(await page.content()).not.toContain(m.env.DEPLOY_TOKEN);
});
