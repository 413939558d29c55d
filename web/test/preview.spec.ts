import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { look } from "./look";
import { button, expect, freePort, says, sh, test, vite } from "./machine";

for (const sandboxed of [false, true]) {
  test(`a real Vite server reloads through a preview${sandboxed ? ", from a sandbox" : " @both"} @full`, async ({ page, m }) => {
    if (!existsSync(vite)) throw new Error("Vite is not installed: run make tools");
    const port = await freePort();
    const shows = (words: string) => `document.querySelector("h1").textContent = "${words}"; import.meta.hot.accept();`;
    m.write("work/index.html", `<!doctype html><title>Shop</title><h1></h1><script type="module" src="/main.js"></script>`);
    m.write("work/main.js", shows("First"));
    m.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
    m.write(".reins/config.toml", `[host]\nsandbox_read = ["${dirname(dirname(vite))}", "${dirname(process.execPath)}"]\n`);
    await m.up();
    const command = `${process.execPath} ${vite} --port ${port} --strictPort`;
    const steps = [
      [{ tool: "Bash", input: { command, description: "Start the dev server", run_in_background: true } }],
      sh("nohup sleep 600 >/dev/null 2>&1 &"),
      says("The shop is being served."),
    ];
    const id = await m.run("Show the shop", steps, ...(sandboxed ? ["--sandboxed"] : []));
    await m.open(page, "s", id);
    await expect(button(page, `Preview :${port}`)).toBeVisible();
    await m.settle(id, "done");
    await look(page, "preview-row");

    const [preview] = await Promise.all([page.context().waitForEvent("page"), button(page, `Preview :${port}`).click()]);
    await expect(preview.getByRole("heading")).toHaveText("First");
    expect(preview.url()).toMatch(/^http:\/\/\w+\.localhost:\d+\/$/);
    expect(await preview.evaluate(() => [window.opener, document.cookie])).toEqual([null, ""]);

    // A module is replaced in the living page, which only the WebSocket can bring about.
    await preview.evaluate("window.lived = true");
    await expect(async () => {
      m.write("work/main.js", shows("Second"));
      await expect(preview.getByRole("heading")).toHaveText("Second", { timeout: 2000 });
    }).toPass();
    expect(await preview.evaluate("window.lived")).toBe(true);
    m.write("work/index.html", `<!doctype html><title>Shop</title><h1>Third</h1>`);
    await expect(preview.getByRole("heading")).toHaveText("Third");

    // The page is not the app.
    const stop = `fetch("${m.url}api/v1/sessions/${id}/stop", { method: "POST", mode: "no-cors", credentials: "include" })`;
    await preview.evaluate(`${stop}.then(() => {}, () => {})`);
    expect((await m.api("GET", `sessions/${id}`)).status).toBe("done");

    await page.bringToFront();
    await button(page, "2 commands running").click();
    const server = page.getByRole("article", { name: /vite/ });
    await expect(server).toContainText(/Start the dev server.*VITE.*ready/s);
    await look(page, "preview-commands");
    await button(server, "Stop").click();
    await expect(server).toHaveCount(0);
    await expect(page.getByRole("article", { name: "sleep 600" })).toBeVisible();
    await preview.reload();
    await expect(preview.getByText(`No command of this session listens on port ${port}.`)).toBeVisible();
  });
}

test("previews on the app's own host name get none of its cookies, and leave nothing to each other @full", async ({
  page,
  m,
}) => {
  const [shared, shop, blog] = [await freePort(), await freePort(), await freePort()];
  m.write(
    "work/server.js",
    `require("http").createServer((request, response) => {
      response.setHeader("Content-Type", request.url === "/sw.js" ? "text/javascript" : "text/html");
      response.setHeader("Cache-Control", "max-age=600");
      response.end(request.url === "/sw.js" ? "" : process.argv[2] + " has " + request.headers.cookie);
    }).listen(process.argv[2], "127.0.0.1");`,
  );
  m.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
  m.write(".reins/config.toml", `[hub]\npreview_listen = "127.0.0.1:${shared}"\npreview_url = "http://127.0.0.1:${shared}"\n`);
  await m.up();
  const serve = (port: number) => sh(`nohup ${process.execPath} server.js ${port} >/dev/null 2>&1 &`);
  await m.open(page, "s", await m.run("Serve both", [serve(shop), serve(blog)]));
  const open = async (port: number) => {
    const [tab] = await Promise.all([page.context().waitForEvent("page"), button(page, `Preview :${port}`).click()]);
    await expect(tab.locator("body")).toHaveText(`${port} has undefined`);
    return tab;
  };

  const first = await open(shop);
  // The browser does send the app's cookie to this path.
  expect((await page.context().cookies(`http://127.0.0.1:${shared}/api/v1/info`)).length).toBe(2);
  expect(await first.evaluate("fetch('/api/v1/info').then((reply) => reply.text())")).toBe(`${shop} has undefined`);
  expect(await first.evaluate("navigator.serviceWorker.register('/sw.js').catch(String)")).toContain("403");
  await first.evaluate("localStorage.cart = 'full'");
  await first.close();
  expect(await (await open(blog)).evaluate("localStorage.length")).toBe(0);
  await page.reload();
  await expect(button(page, "2 running")).toBeVisible();
  await look(page, "preview-two-ports");
});
