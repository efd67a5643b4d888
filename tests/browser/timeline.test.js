import assert from "node:assert/strict";
import { test } from "node:test";
import { open, scenario, timeline } from "./harness.js";

const shipped = (file, name) => ["check", `scenarios/${file}.toml`, "--case", name];
const PARKED_FRAME = shipped("openj9/15939-parked-frame", "before");
const race = timeline("race", PARKED_FRAME);

const texts = (page, selector) => page.locator(selector).allTextContents();
const count = (page, selector) => page.locator(selector).count();
const position = async (page) => Number(await page.locator(".row.current").getAttribute("data-index"));

function valueOf(page, name) {
  const cell = page.locator(".cell", { has: page.getByText(name, { exact: true }) });
  return cell.locator(".value").textContent();
}

/** What the recording says that `cell` holds after so many steps. */
function recorded({ initial, steps }, cell, stepCount) {
  const writes = steps.slice(0, stepCount).flatMap((step) => step.writes ?? []);
  return [...initial, ...writes].findLast((write) => write.cell === cell).value;
}

async function assertCurrentRowIsInView(page) {
  const box = (selector) => page.locator(selector).boundingBox();
  const [dot, chart, heads] = [await box(".row.current .dot"), await box("#chart"), await box("#heads")];
  assert.ok(dot.x >= chart.x && dot.x + dot.width <= chart.x + chart.width);
  assert.ok(dot.y >= heads.y + heads.height && dot.y + dot.height <= chart.y + chart.height);
}

test("a race has a lane for each thread, an arrow between them, and its last step marked", async (t) => {
  const page = await open(t, race);
  assert.deepEqual((await texts(page, ".head")).sort(), ["carrier-1", "platform-1"]);
  assert.deepEqual(await texts(page, ".row.culprit .number"), [String(race.trace.steps.length)]);
  assert.deepEqual(await texts(page, ".broken"), ["breaks no-freed-frame"]);
  assert.equal(await count(page, ".arrow.reads.current"), 1);
});

test("each key press shows the next step, with its source line and the cells at that moment", async (t) => {
  const page = await open(t, race);
  await page.keyboard.press("Home");
  for (const [index, step] of race.trace.steps.entries()) {
    await page.keyboard.press("ArrowDown");
    assert.deepEqual(await texts(page, "#step p"), [`${race.trace.actors[step.actor]} ${step.text}`]);
    assert.deepEqual(await texts(page, ".place"), [`${step.source.file}:${step.source.line}`]);
    assert.match((await texts(page, ".listing .here"))[0], new RegExp(`^ *${step.source.line}  `));
    for (const cell of race.trace.ending.violation.evidence) {
      assert.equal(await valueOf(page, cell), recorded(race.trace, cell, index + 1));
    }
  }
});

test("rows, links and buttons can be clicked, and cells filtered", async (t) => {
  const page = await open(t, race);
  const link = page.locator(".link").first();
  const target = Number((await link.textContent()).match(/\d+$/)[0]);
  await link.click();
  assert.equal(await position(page), target);
  await page.locator('.row[data-index="2"] .card').click();
  await page.locator("#back").click();
  assert.equal(await position(page), 1);
  await page.keyboard.press("/");
  await page.keyboard.type("Code at");
  assert.deepEqual(await texts(page, ".cell .name"), ["code at[0x1000]", "code at[0x2000]"]);
  assert.equal(await position(page), 1);
});

test("it follows the system's light or dark, and the button turns that round", async (t) => {
  const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const [light, dark] = [await open(t, race), await open(t, race, { colorScheme: "dark" })];
  assert.notEqual(await background(light), await background(dark));
  await dark.locator("#theme").click();
  assert.equal(await background(light), await background(dark));
});

test("a deadlock shows who waits for whom", async (t) => {
  const deadlock = timeline("deadlock", shipped("hotspot/8308978-escape-barrier-deadlock", "before"));
  const page = await open(t, deadlock);
  const { actors, ending } = deadlock.trace;
  const waits = ending.violation.waiters.map((it) => `waits for ${it.reason}, blocked by ${actors[it.holder]}`);
  assert.deepEqual(await texts(page, ".row.stuck .note"), waits);
  assert.equal(await count(page, ".arrow.waits"), 2);
});

test("a liveness loop marks the steps that repeat", async (t) => {
  const loop = timeline("loop", shipped("openj9/faint-body-reclaimed", "metronome"));
  const page = await open(t, loop);
  await page.setViewportSize({ width: 1280, height: 6000 });
  await page.locator("#cause-only").uncheck();
  await page.keyboard.press("Home");
  const { steps, ending } = loop.trace;
  assert.equal(await count(page, ".row.looping"), steps.length - ending.violation.loop_start);
  assert.deepEqual(await texts(page, ".banner"), ["↻ again and again, for ever"]);
});

test("over 10,000 steps on 200 lanes can be stepped through, and only a screenful exists", async (t) => {
  const workload = `model = "openj9"
    expect = "no-freed-frame"
    strategy = "random"
    protocols = { reclamation = "threads-only" }
    threads = [
      { kind = "platform", count = 200, run = [{ repeat = 40, run = ["call B.n", "return"] }, "signal busy"] },
      { kind = "virtual", run = ["call A.m", "await never"] },
      { kind = "platform", run = ["await busy", "recompile A.m", "gc global", "signal never"] },
    ]`;
  const large = timeline("large", ["run", scenario("large", workload), "--no-shrink"]);
  const steps = large.trace.steps.length;
  assert.ok(steps > 10_000);
  const page = await open(t, large);
  assert.ok(await page.locator("#cause-only").isChecked());
  assert.ok((await count(page, ".head")) <= 6);
  await page.keyboard.press("Home");
  assert.equal(await page.locator(".card", { hasText: /^(calls|recompiles) A\.m/ }).count(), 2);
  await page.keyboard.press("End");
  await page.keyboard.press("c");
  await page.keyboard.press("PageUp");
  assert.equal(await position(page), steps - 10);
  await assertCurrentRowIsInView(page);
  await page.locator("#scrubber").fill("5000");
  await page.keyboard.press("j");
  assert.equal(await position(page), 5001);
  await assertCurrentRowIsInView(page);
  const [{ cell, value }] = large.trace.steps[5000].writes;
  assert.equal(await valueOf(page, cell), value);
  assert.ok((await count(page, "body *")) < 1_500);
  await page.keyboard.press("n");
  assert.equal(await count(page, ".row.current.cause"), 1);
});

test("markup stays text wherever it comes from", async (t) => {
  const markup = `</script><img src=x onerror="alert(1)"><!-- & {{ 7 * 7 }}`;
  const marked = timeline("markup", PARKED_FRAME, (recording) => {
    const { actors, steps, ending } = recording.trace;
    actors.fill(markup);
    recording.scenario.title = recording.case = ending.violation.message = markup;
    const source = { file: markup, line: 1 };
    const notes = [{ text: markup, source }];
    Object.assign(steps.at(-1), { text: markup, source, notes, writes: [{ cell: markup, value: markup }] });
  });
  const page = await open(t, marked);
  assert.equal(await page.title(), markup);
  for (const place of ["h1", "#case", "#verdict span", ".head", ".current .note", "#step li", ".changed .name"]) {
    assert.equal((await texts(page, place))[0], markup, place);
  }
  assert.equal(await valueOf(page, markup), markup);
  assert.equal(await count(page, "img"), 0);
});
