import { look } from "./look";
import { button, expect, sh } from "./machine";
import { test } from "./servers";

test("Settings shows each alert target with its service's reason, and a test mends one @both", async ({ page, m, serve }) => {
  let status = 404;
  const hook = await serve((_, res) => res.writeHead(status).end("No such hook"));
  const ntfy = await serve((_, res) => res.writeHead(429, { "Retry-After": "3600" }).end('{"error":"limit reached"}'));
  const secret = `whsec_${Buffer.alloc(32, "k").toString("base64")}`;
  m.write(".reins/config.toml", `[[notify]]\nwebhook = "${hook}hush"\nsecret = "${secret}"\n[[notify]]\nntfy = "${ntfy}hush"\n`);
  await m.up();
  await m.open(page, "settings");
  const targets = page.getByRole("list", { name: "Where alerts go" }).getByRole("listitem");
  await expect(targets).toHaveText([/Webhook.*Nothing sent yet/, /ntfy.*Nothing sent yet/]);
  await m.run("Deploy", [sh("touch made")]);
  await expect(targets).toHaveText([/Failing.*404.*No such hook/, /Waiting.*429.*limit reached/]);
  await look(page, "alert-targets");
  status = 204;
  await button(targets.first(), "Test").click();
  await expect(targets.first()).toContainText("Delivered");
});
