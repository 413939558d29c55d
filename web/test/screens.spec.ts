// Walks every screen in both themes, checks each with axe, and leaves its picture in test-results/screens.
import { look } from "./look";
import { expect, type Machine, shell, test } from "./machine";

const before = "func (c *Client) backoff(try int) time.Duration {\n\treturn c.base << try\n}\n";
const after =
  "func (c *Client) backoff(try int) time.Duration {\n\td := min(c.base<<min(try, 16), c.max)\n\treturn d/2 + rand.N(d/2)\n}\n";
const option = (label: string, description: string) => ({ label, description });

async function busyMorning(m: Machine) {
  const api = m.repository("payments", "retry-jitter");
  const site = m.repository("website");
  const file = m.write("payments/client/retry.go", before);
  m.write("payments/check", "#!/bin/sh\necho 'ok  payments/client  0.41s'\n");
  m.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash(./check *)"] } }));
  const start = async (title: string, status: string, steps, ...args: string[]) => {
    // The marker rides in an attachment, which keeps it out of the pictures.
    const id = await m.reins("run", "--detach", "--attach", m.write("issue.md", await m.script(...steps)), ...args, title);
    await m.settle(id, status);
    return id;
  };
  const helper = await m.script([shell("grep -rn backoff client")], [{ text: "Only `client/retry.go` uses it." }]);
  const fixed = await start(
    "Fix the flaky retry test",
    "done",
    [
      [{ thinking: "The delay overflows after many tries." }, { tool: "Read", input: { file_path: file } }],
      [
        {
          tool: "Agent",
          input: {
            description: "Find other callers",
            subagent_type: "general-purpose",
            run_in_background: false,
            prompt: helper,
          },
        },
      ],
      [
        { text: "The shift overflows on the 34th try." },
        { tool: "Edit", input: { file_path: file, old_string: before, new_string: after } },
      ],
      [shell("./check -count=200")],
      [
        {
          text: `Fixed, and it passes **200 runs** in a row. The delay is now capped and jittered:\n\n\`\`\`go\n${after}\`\`\`\n\n- Waits never exceed \`c.max\`.\n- Clients no longer retry in step.`,
        },
      ],
    ],
    ...["--cwd", api, "--mode", "acceptEdits"],
  );
  await start(
    "Migrate the invoices table",
    "needs_you",
    [[shell("make migrate ENV=staging && make smoke", "Apply the migration to staging")]],
    "--cwd",
    api,
  );
  const page = m.write("website/src/pricing.ts", "export const plans = [\n  { name: 'Team', seats: 5 },\n];\n");
  const edit = {
    file_path: page,
    old_string: "  { name: 'Team', seats: 5 },",
    new_string: "  { name: 'Team', seats: 10 },\n  { name: 'Scale', seats: 50 },",
  };
  const editing = await start(
    "Add the Scale plan",
    "needs_you",
    [
      [{ tool: "Read", input: { file_path: page } }],
      [{ text: "I will add the plan to the list." }, { tool: "Edit", input: edit }],
    ],
    "--cwd",
    site,
  );
  const questions = [
    {
      question: "Where should sessions be stored?",
      header: "Store",
      multiSelect: false,
      options: [option("Postgres", "Already deployed"), option("Redis", "Faster, one more service")],
    },
    {
      question: "Which sign-in methods?",
      header: "Methods",
      multiSelect: true,
      options: [option("Passkeys", "No password to leak"), option("Email link", "Works everywhere")],
    },
  ];
  await start("Add sign-in", "needs_you", [[{ tool: "AskUserQuestion", input: { questions } }]], "--cwd", site);
  const plan =
    "## Split the ledger\n\n1. Move posting rules into `ledger/rules`.\n2. Keep the old names as aliases.\n3. Run the suite after each step.";
  const planning = await start("Plan the ledger split", "done", [], "--cwd", api, "--mode", "plan");
  const write = { tool: "Write", input: { file_path: await m.planFile(), content: plan } };
  await m.reins("send", planning, await m.script([write], [{ tool: "ExitPlanMode" }]));
  await m.settle(planning, "needs_you");
  await start("Upgrade the bundler", "failed", [[{ status: 400 }]], "--cwd", site);
  const working = await start(
    "Write the release notes",
    "working",
    [[{ chunks: ["Reading the commits ", "since the last tag"] }, { hold: "never" }]],
    "--cwd",
    site,
  );
  return { fixed, editing, working };
}

test("every screen @both @full", async ({ page, m }) => {
  test.slow();
  await m.up();
  await page.goto(m.url);
  await expect(page.getByRole("heading", { name: "Sign in to reins" })).toBeVisible();
  await look(page, "signin");
  await m.signIn(page);
  await expect(page.getByText("Nothing needs you")).toBeVisible();
  await look(page, "inbox-empty");

  const { fixed, editing, working } = await busyMorning(m);
  await expect(page.getByText("4 need you · 1 failed · 1 finished · 1 working")).toBeVisible();
  await look(page, "inbox");
  const card = (title: string) => page.getByRole("article", { name: title });
  await card("Add sign-in").getByLabel("Postgres").check();
  await card("Add sign-in").evaluate((el) => el.scrollIntoView());
  await look(page, "inbox-questions");
  await expect(card("ledger split")).toContainText("Keep the old names as aliases.");
  await card("ledger split").getByRole("button", { name: "Revise" }).click();
  await page.getByRole("region", { name: "Working" }).scrollIntoViewIfNeeded();
  await look(page, "inbox-rest");

  const open = async (route: string, text: string) => {
    await page.goto(`${m.url}#/${route}`);
    await expect(page.getByRole("main").getByText(text).first()).toBeVisible();
  };
  await open("sessions", "Upgrade the bundler");
  await look(page, "sessions");
  await open(`s/${fixed}`, "200 runs");
  await expect(page.locator(".hljs-keyword").first()).toBeVisible();
  await page.locator("summary", { hasText: "Edit" }).click();
  await expect(page.locator(".diff")).toContainText("rand.N");
  await look(page, "session");
  await page.locator("summary", { hasText: "Agent" }).click();
  await expect(page.locator(".nested")).toContainText("Only client/retry.go uses it.");
  await look(page, "session-unfolded");
  await page.getByRole("button", { name: "Session menu" }).click();
  await expect(page.getByLabel("Sonnet")).toBeAttached();
  await look(page, "session-menu");
  await open(`s/${editing}`, "Change a file");
  await look(page, "session-ask");
  await open(`s/${working}`, "Reading the commits");
  await page.getByRole("textbox", { name: "Message" }).fill("Mention the retry fix too");
  await page.getByRole("button", { name: "Send" }).click();
  await expect(page.getByText("queued")).toBeVisible();
  await look(page, "session-working");
  await open("new", "Sonnet");
  await look(page, "new");
  await open("search/backoff", "Tool call");
  await look(page, "search");
  await open("settings", "this device");
  await look(page, "settings");

  const rules = '[[rule]]\nname = "checks"\naction = "allow"\ntool = "shell"\ncommand = "./check *"\n\n[budget]\nday_usd = 20\n';
  m.write(".reins/policy.toml", '[[rule]]\naction = "deny"\ntool = "shell"\ncommand = "terraform destroy *"\n');
  await open("gate", "terraform destroy");
  await page.getByLabel("The policy, in TOML").fill(rules);
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.getByText("past calls would change")).toBeVisible();
  await page.getByLabel("A command line").fill("git push origin main");
  await expect(page.getByText("publishes commits")).toBeVisible();
  await look(page, "policy");
  await page.getByRole("button", { name: "Save" }).click();
  await open("gate/audit", "make migrate");
  await page.getByRole("button", { name: "Verify the chain" }).click();
  await expect(page.getByText("rows are sound")).toBeVisible();
  await look(page, "audit");
  await open("gate/usage", "Budget $20");
  await look(page, "usage");
  await open("", "Run a command");
  await card("invoices").getByRole("button", { name: "Allow similar" }).click();
  await look(page, "similar");
  await page.getByRole("button", { name: "Close" }).click();

  await open("", "Run a command");
  await card("invoices").getByRole("button", { name: "Deny" }).click();
  await card("invoices").getByRole("button", { name: "Deny", exact: true }).click();
  await expect(card("invoices")).toContainText("Delivered");
  await m.kill();
  await card("Scale plan").getByRole("button", { name: "Allow", exact: true }).click();
  await expect(page.getByText("No link to the hub")).toBeVisible();
  await look(page, "inbox-offline");
});
