// Making pages with the command, and opening them in the browser that BROWSER_NAME gives.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const root = path.resolve(import.meta.dirname, "../..");
const vmrace = path.resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/vmrace");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "vmrace-browser-"));

const onPath = (names) => execFileSync("sh", ["-c", names.map((it) => `command -v ${it}`).join(" || ")], { encoding: "utf8" }).trim();
const launchers = {
  chromium: () =>
    chromium.launch({
      executablePath: onPath(["chromium"]),
      // Chromium cannot start its sandbox as root.
      chromiumSandbox: process.getuid?.() !== 0,
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    }),
  // This channel drives an unpatched Firefox. Playwright 1.65 sends it a command that ESR 153 lacks.
  firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: onPath(["firefox-esr", "firefox"]) }),
};
export const browserName = process.env.BROWSER_NAME ?? "chromium";
const browser = await launchers[browserName]();

after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

/** The path of a new scenario file. */
export function scenario(name, text) {
  const file = path.join(folder, `${name}.toml`);
  fs.writeFileSync(file, text);
  return file;
}

/** Records the failure that the arguments `search` find, lets `edit` change it, and makes its page. */
export function timeline(name, search, edit) {
  const [json, html] = ["json", "html"].map((extension) => path.join(folder, `${name}.${extension}`));
  const run = (...words) => execFileSync(vmrace, words, { cwd: root, stdio: ["ignore", "ignore", "inherit"] });
  run(...search, "--jobs", "1", "--record", json);
  const recording = JSON.parse(fs.readFileSync(json, "utf8"));
  const replay = () => run("replay", json, "--html", html);
  if (edit) {
    edit(recording);
    fs.writeFileSync(json, JSON.stringify(recording));
    // The edited steps are not the model's, so the replay diverges and the page shows them as stored.
    assert.throws(replay, { status: 1 });
  } else {
    replay();
  }
  return { name, url: pathToFileURL(html).href, trace: recording.trace };
}

/** Opens a page for one test, which fails if the page has an error or asks for anything else. */
export async function open(test, { name, url }, { hash = "", ...options } = {}) {
  const viewport = { width: 1280, height: 720 };
  const page = await browser.newPage({ viewport, ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().split("#")[0] === url || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url + hash);
  if (process.env.SCREENSHOTS && !hash) {
    const picture = `${name}-${browserName}-${options.colorScheme ?? "light"}-${page.viewportSize().width}.png`;
    await page.screenshot({ path: path.join(process.env.SCREENSHOTS, picture) });
  }
  return page;
}
