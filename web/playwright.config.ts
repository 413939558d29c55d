import { defineConfig } from "@playwright/test";
import { launchOptions } from "./test/chromium.js";

const full = process.env.REINS_TEST_FULL === "1";

export default defineConfig({
  testDir: "test",
  globalSetup: "./test/setup.ts",
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  // Long, because only a failing test ever waits them out.
  timeout: 180_000,
  expect: { timeout: 45_000 },
  reporter: "list",
  use: {
    launchOptions,
    screenshot: "only-on-failure",
  },
  // A test runs on the phone, unless its title says @desk.
  // make full repeats those with @both at the desk, and adds those with @full.
  projects: [
    {
      name: "phone",
      grepInvert: full ? /@desk/ : /@desk|@full/,
      use: { viewport: { width: 390, height: 844 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true },
    },
    {
      name: "desk",
      grep: full ? /@desk|@both/ : /@desk/,
      use: { viewport: { width: 1440, height: 900 } },
    },
  ],
});
