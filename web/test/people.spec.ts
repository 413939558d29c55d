import { look } from "./look";
import { bubble, button, card, composer, expect, says, sh, test } from "./machine";

test("a person is invited, promoted and removed, and sees only what their role can do", async ({ page, m, browser }) => {
  m.write(".reins/config.toml", 'host.allow = ["unconfined"]');
  await m.up();
  const session = await m.run("Tidy the build", [sh("touch made"), says("Done.")]);
  await m.open(page, "settings");
  await page.getByRole("link", { name: "People" }).click();
  const sheet = page.getByRole("dialog");
  await button(page, "Invite").click();
  await sheet.getByLabel("Name").fill("ann lee");
  await sheet.getByText("Viewer", { exact: true }).click();
  await button(sheet, "Make a link").click();
  await expect(sheet.getByRole("alert")).toContainText("cannot be a user's name");
  await look(page, "people-invite");
  await sheet.getByLabel("Name").fill("Ann");
  await button(sheet, "Make a link").click();
  await expect(sheet).toContainText("signs in a new user, ann, as viewer");
  const link = await sheet.getByText("#/signin/").innerText();
  await look(page, "people-link");
  await button(sheet, "Close").click();
  await expect(page.getByRole("list", { name: "People" })).toContainText("viewer · not signed in");

  // A viewer is offered nothing that the hub would refuse.
  const ann = await (await browser.newContext({ userAgent: "iPhone Safari" })).newPage();
  const refused: string[] = [];
  ann.on("response", (response) => response.status() === 403 && refused.push(response.url()));
  const visit = (route: string) => ann.goto(`${m.url}#/${route}`);
  await ann.goto(link);
  await expect(card(ann)).toContainText("Waiting for an operator");
  await expect(card(ann).getByRole("button", { name: /Allow|Deny/ })).toHaveCount(0);
  await expect(ann.getByRole("link", { name: "New" })).toHaveCount(0);
  await visit("people");
  await expect(ann.getByText("This takes the role admin")).toBeVisible();
  await visit("gate/audit");
  await expect(ann.getByLabel("The policy, in TOML")).not.toBeEditable();
  await visit("settings");
  await expect(ann.getByRole("region", { name: "Devices and tokens" }).getByRole("button")).toHaveText(["Sign out"]);
  await visit(`s/${session}`);
  await expect(ann.getByText("You are watching")).toBeVisible();
  await expect(bubble(ann, "Tidy the build")).toContainText("owner · delivered");
  await look(ann, "people-viewer");
  await button(ann, "Session menu").click();
  await expect(ann.getByRole("dialog").getByRole("button")).toHaveCount(1);
  await button(ann, "Close").click();

  // A promotion reaches the open page.
  await button(page, "Manage ann").click();
  await sheet.getByText("Operator", { exact: true }).click();
  await button(sheet, "Make operator").click();
  await expect(sheet.getByRole("listitem")).toContainText(/Safari on iPhone.*operator/);
  await look(page, "people-person");
  await expect(composer(ann)).toBeVisible();
  await button(ann, "Allow similar").click();
  await expect(ann.getByRole("dialog").getByRole("radio")).toHaveCount(1);
  await button(ann, "Close").click();
  await expect(button(ann, "Allow")).toBeEnabled();
  await button(ann, "Allow").click();
  await m.settle(session, "done");
  expect((await m.events(session, "answer"))[0].ask.answered_by).toBe("ann (Safari on iPhone)");

  await visit("settings");
  await button(ann, "New token").click();
  await ann.getByLabel("Name").fill("nightly");
  await expect(ann.getByRole("radio", { name: "Admin" })).toHaveCount(0);
  await look(ann, "people-token");
  await button(ann, "Make the token").click();
  const headers = { Authorization: `Bearer ${await ann.getByText(/^reins_/).innerText()}` };
  const script = async () => (await fetch(`${m.url}api/v1/sessions`, { headers })).status;
  expect(await script()).toBe(200);
  await button(ann, "Close").click();
  await expect(ann.getByRole("listitem").filter({ hasText: "nightly" })).toContainText("expires in");
  await look(ann, "people-settings");
  expect(refused).toEqual([]);

  await button(sheet, "Close").click();
  await look(page, "people");
  await button(page, "Manage ann").click();
  page.once("dialog", (dialog) => dialog.accept());
  await button(sheet, "Remove").click();
  await expect(ann.getByRole("heading", { name: "Sign in to reins" })).toBeVisible();
  await expect(button(page, "Manage ann")).toHaveCount(0);
  expect(await script()).toBe(401);
  await ann.context().close();
});
