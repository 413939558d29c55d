import { look } from "./look";
import { type Block, button, composer, expect, says, send, startUnconfined, transcript } from "./machine";
import { test } from "./servers";

const call = (tool: string, input: object): Block[] => [{ tool: `mcp__reins__${tool}`, input }];

test("members are seen, written to once, and read along with @both", async ({ m, page, browser, relay }) => {
  m.write(".reins/config.toml", "[hub]\nmesh_wakes = 1\n");
  await m.up();
  await m.openAt(relay.url, page, "mesh");
  await expect(page.getByText("Nobody is in the mesh")).toBeVisible();

  await page.getByRole("link", { name: "New" }).click();
  await page.getByLabel("Join the mesh").check();
  await startUnconfined(page);
  await expect(page.getByRole("alert")).toHaveText("Give it a name for the mesh.");
  await page.getByLabel("Name", { exact: true }).fill("Rev ");
  await page.getByLabel("Role").fill("reviewer");
  await look(page, "mesh-new");
  await startUnconfined(page);
  await expect(page.locator(".session-bar")).toContainText("rev @reviewer");
  const reviewer = page.url().split("/").at(-1) ?? "";

  // All of this reaches a page that is open.
  await page.goto(`${relay.url}#/mesh`);
  const members = page.getByRole("region", { name: "Who is there" });
  const letters = page.getByRole("list", { name: "Messages" }).getByRole("listitem");
  await expect(members).toContainText(/rev @reviewer.*Idle/);
  const request = "Please review <b>fix-login</b>, **all** of it.";
  const steps = [
    call("status", { activity: "Fixing the login form" }),
    call("join", { channel: "team.api" }),
    call("send", { to: "@reviewer", text: request }),
    call("send", { to: "#team.api", text: "The branch is up." }),
    says("I have asked for a review."),
  ];
  const builder = await m.run("Fix the login", steps, "--name", "builder");
  await m.settle(builder, "done");
  await expect(members).toContainText(/builder.*Fixing the login form.*#team\.api/);
  await expect(letters).toContainText([/Held, so it wakes nobody: its sender has sent too many/, request]);
  await expect(letters.last()).toContainText("Delivered to rev");
  await m.reins("run", "--detach", "--name", "apart", "--space", "docs");
  const gone = await m.reins("run", "--detach", "--name", "tester");
  await m.reins("stop", gone);
  await m.settle(gone, "stopped");
  await m.reins("tell", "tester", "Run the browser tests.");
  await expect(letters.first()).toContainText("Waits for tester");
  await m.reins("rm", gone);
  await expect(letters.first()).toContainText("Dead letter for tester · Its session was removed.");

  // The hub gets the first send, and its reply is lost.
  await page.getByLabel("To", { exact: true }).fill("nobody");
  await send(page, "Look at the error paths too.");
  await expect(page.getByRole("alert")).toContainText("There is: builder");
  await page.getByLabel("To", { exact: true }).fill("@reviewer");
  relay.losesReplyTo = "/mesh/messages";
  await button(page, "Send").click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  relay.losesReplyTo = undefined;
  await button(page, "Send").click();
  await expect(composer(page)).toHaveValue("");
  await expect(letters.first()).toContainText(/owner.*person.*error paths.*Delivered to rev/);
  expect(await m.json("messages")).toHaveLength(4);
  await look(page, "mesh");

  await page.getByLabel("Dead letters").check();
  await expect(letters).toContainText(["Run the browser tests."]);
  await page.getByLabel("#team.api").check();
  await expect(letters).toHaveText([/The branch is up/]);
  await expect(page.getByLabel("To", { exact: true })).toHaveValue("#team.api");
  await look(page, "mesh-channel");
  await page.getByLabel("docs", { exact: true }).check();
  await expect(members.getByRole("link")).toHaveText([/apart/]);
  await expect(letters).toHaveCount(0);
  await page.getByLabel("default", { exact: true }).check();

  await members.getByRole("link", { name: /^rev/ }).click();
  await expect(page).toHaveURL(new RegExp(reviewer));
  await expect(transcript(page).locator(".letter")).toContainText([request, "(person)"]);
  await look(page, "mesh-peer");
  await transcript(page).getByRole("link", { name: "builder" }).click();
  await expect(transcript(page)).toContainText(`send@reviewer: ${request}`);
  await look(page, "mesh-calls");

  const viewer = await (await browser.newContext()).newPage();
  await viewer.goto(`${m.url}#/signin/${(await m.api("POST", "invites", { user: "ann", role: "viewer" })).code}`);
  await viewer.getByRole("link", { name: "Mesh" }).click();
  await expect(viewer.getByText("The branch is up.")).toBeVisible();
  await expect(composer(viewer)).toHaveCount(0);
});
