import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { look } from "./look";
import { button, card, composer, expect, says, sh, test, transcript } from "./machine";

test("an operator works in a sandbox, and only an admin lets anything past it", async ({ page, m, browser }) => {
  const server = createServer((_, response) => response.end("from the service")).listen(0, "127.0.0.1");
  const lib = m.repository("lib");
  await m.up();
  const { port } = server.address() as AddressInfo;
  const open = await m.run("Tidy the build", [sh("touch tidied")]);
  const ann = await (await browser.newContext()).newPage();
  try {
    await ann.goto((await m.json("invite", "--user", "ann")).url);
    await expect(card(ann)).toContainText("only an admin may steer it");
    await expect(button(card(ann), "Allow")).toBeDisabled();
    await ann.goto(`${m.url}#/s/${open}`);
    await expect(button(ann, "Cancel the turn")).toBeVisible();
    await expect(composer(ann)).toHaveCount(0);
    await look(ann, "sandbox-closed");
    await m.reins("stop", open);

    await ann.goto(`${m.url}#/new`);
    await expect(ann.getByLabel("Sandboxed")).toBeChecked();
    await expect(ann.getByLabel("No sandbox")).toBeDisabled();
    await ann.getByLabel("The folder's path").fill(m.work);
    await button(ann, "Add a folder").click();
    await ann.getByLabel("Added folder 1", { exact: true }).fill(lib);
    const outside = { tool: "mcp__reins__outside", input: { command: "touch ~/beyond", reason: "It lies in the home." } };
    const steps = [
      sh(`touch ${lib}/made; curl -s --noproxy '' http://127.0.0.1:${port}/ > fetched`),
      [outside],
      says("All done."),
    ];
    await ann.getByLabel("What should the agent do?").fill(`Fetch it ${await m.script(...steps)}`);
    await look(ann, "sandbox-new");
    await button(ann, "Start").click();
    await expect(ann.locator(".session-bar")).toContainText("sandboxed");
    await expect(card(ann, "Connect to a private address")).toContainText("only an admin may allow it");
    expect(m.read("lib/made")).toBe("");

    await m.open(page);
    await expect(card(page).locator(".target")).toHaveText(`127.0.0.1:${port}`);
    await look(page, "sandbox-connection");
    await button(page, "Allow").click();
    const leaving = card(page, "Run a command outside the sandbox");
    await expect(leaving).toContainText(/touch ~\/beyond.*unconfined/);
    await look(page, "sandbox-outside");
    await button(leaving, "Allow").click();
    await expect(transcript(ann)).toContainText("All done.");
    expect(m.read("work/fetched")).toBe("from the service");
    expect(m.read("beyond")).toBe("");
  } finally {
    server.close();
    await ann.context().close();
  }
});
