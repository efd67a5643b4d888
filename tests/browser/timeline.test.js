import assert from "node:assert/strict";
import { test } from "node:test";
import { browserName, open, scenario, timeline } from "./harness.js";
import { assertCurrentRowIsInView, boxes, count, position, recorded, shipped, texts, valueOf } from "./reading.js";

const PARKED_FRAME = shipped("openj9/15939-parked-frame", "before");
const race = timeline("race", PARKED_FRAME);
const wakeUp = timeline("lost-wake-up", shipped("openj9/17163-lost-wake-up", "before"));
const loop = timeline("loop", shipped("openj9-access/exclusive-is-granted", "without-queue"));

/** The same race, after so many other threads have each made so many calls that play no part in it. */
function crowd(name, threads, calls) {
  const workload = `model = "openj9"
    expect = "no-freed-frame"
    strategy = "random"
    protocols = { reclamation = "threads-only" }
    threads = [
      { kind = "platform", count = ${threads}, run = [{ repeat = ${calls}, run = ["call B.n", "return"] }, "signal busy"] },
      { kind = "virtual", run = ["call A.m", "await never"] },
      { kind = "platform", run = ["await busy", "recompile A.m", "gc global", "signal never"] },
    ]`;
  return timeline(name, ["run", scenario(name, workload), "--no-shrink"]);
}

const press = async (page, ...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};
const addressBecomes = (page, hash) => page.waitForFunction((it) => location.hash === it, hash);
const standsOn = (page, step) => page.locator(`.row.current[data-index="${step}"]`).waitFor();

test("a race has a lane for each thread, an arrow between them, and its last step marked", async (t) => {
  const page = await open(t, race);
  assert.deepEqual((await texts(page, ".head")).sort(), ["carrier-1", "platform-1"]);
  assert.deepEqual(await texts(page, ".row.culprit .number"), [String(race.trace.steps.length)]);
  assert.deepEqual(await texts(page, ".card .broken"), ["breaks no-freed-frame"]);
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
  assert.deepEqual(await texts(page, "#cells .name"), ["code at[0x1000]", "code at[0x2000]"]);
  assert.equal(await position(page), 1);
});

test("it follows the system's light or dark, and the button turns that round", { skip: browserName === "firefox" && "Firefox cannot be told that the system is dark" }, async (t) => {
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
  const waits = ending.violation.waiters.filter((it) => it.holder !== null);
  const told = await texts(page, ".row.stuck .card");
  for (const { reason, holder } of waits) assert.ok(told.some((it) => it.includes(reason) && it.includes(actors[holder])));
  assert.equal(await count(page, ".arrow.waits"), 2);
});

test("a loop says so as it opens, and where it goes back to", async (t) => {
  const page = await open(t, loop);
  const [first, last] = [loop.trace.ending.violation.loop_start + 1, loop.trace.steps.length];
  assert.deepEqual(await texts(page, "#landmarks .looping"), [`↻ Steps ${first} to ${last} repeat for ever`]);
  await page.locator("#cause-only").uncheck();
  assert.equal(await count(page, ".row.looping"), last - first + 1);
  await page.getByText(`and back to step ${first}`).click();
  assert.equal(await position(page), first);
});

test("the turning point is marked, and the heading and T lead to it", async (t) => {
  const page = await open(t, wakeUp);
  assert.match((await texts(page, "#landmarks .turning"))[0], /had to go/);
  const step = Number((await texts(page, ".row.turning .number"))[0]);
  assert.match((await texts(page, "#landmarks .turning"))[0], new RegExp(`at step ${step}\\.`));
  await page.locator("#landmarks .turning a").click();
  assert.equal(await position(page), step);
  await press(page, "Home", "t");
  assert.equal(await position(page), step);
  assert.match((await texts(page, ".row.stuck"))[0], /came too early/);
});

test("a stale load points at the store that it misses, and the memory model's cells are no state", async (t) => {
  const stale = await open(t, timeline("stale-load", shipped("barriers/8327647-stale-field-offset", "before")));
  assert.equal(await count(stale, ".arrow.misses"), 1);
  assert.doesNotMatch((await texts(stale, "#cells .name")).join(), /stale values|view/);
  const buffered = await open(t, timeline("buffered-store", shipped("hotspot/8325937-handshake-fence", "before")));
  assert.ok((await count(buffered, ".arrow.misses")) >= 1);
  const buffers = (await texts(buffered, "#cells .name")).filter((name) => name.includes("buffer"));
  assert.ok(buffers.length >= 1 && buffers.length <= 2, buffers.join());
});

test("the address names the step, the filter and the view, and Back and a reload keep them", async (t) => {
  const page = await open(t, wakeUp, { hash: "#step=3" });
  assert.equal(await position(page), 3);
  await page.locator('.row[data-index="5"] .number').click();
  await addressBecomes(page, "#step=5");
  await press(page, "j", "j");
  await addressBecomes(page, "#step=7");
  await press(page, "c", "/", "s", "t");
  await addressBecomes(page, "#step=7&cause=only&filter=st");
  await page.reload();
  await standsOn(page, 7);
  assert.deepEqual([await page.inputValue("#filter"), await page.isChecked("#cause-only")], ["st", true]);
  for (const hash of ["#step=7&cause=only", "#step=7", "#step=5", "#step=3"]) {
    await page.evaluate(() => history.back());
    await addressBecomes(page, hash);
  }
  await standsOn(page, 3);
  assert.deepEqual([await page.inputValue("#filter"), await page.isChecked("#cause-only")], ["", false]);
  await page.evaluate(() => (location.hash = "#step=999999&cause=%"));
  await page.locator(".row.current.stuck").waitFor();
});

test("from 400 to 1,600 px the lanes, their labels and the current step stay in view", async (t) => {
  const page = await open(t, wakeUp, { viewport: { width: 400, height: 800 } });
  for (const width of [400, 480, 600, 761, 800, 840, 900, 1024, 1280, 1600]) {
    await page.setViewportSize({ width, height: 800 });
    for (const key of ["Home", "PageDown", "j", "End"]) {
      await press(page, key);
      await assertCurrentRowIsInView(page);
    }
    const cut = await page.evaluate(() =>
      [...document.querySelectorAll("html, #chart, .head")].filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.outerHTML.slice(0, 60)),
    );
    assert.deepEqual(cut, [], `at ${width} px`);
  }
});

test("the cells that a step changed come first, and are in view", async (t) => {
  const page = await open(t, wakeUp, { hash: "#step=0" });
  for (const [index, { writes = [] }] of wakeUp.trace.steps.entries()) {
    await press(page, "j");
    const changed = writes.filter(({ cell, value }) => recorded(wakeUp.trace, cell, index) !== value);
    assert.deepEqual((await texts(page, "#changes .name")).sort(), changed.map((it) => it.cell).sort());
    assert.deepEqual((await texts(page, "#changes .value")).sort(), changed.map((it) => it.change).sort());
    const [changes, panel] = await boxes(page, "#changes", "#step");
    assert.ok(changes.bottom <= panel.bottom, `step ${index + 1}`);
  }
});

test("a filter that matches nothing says so, and Escape shows every cell again", async (t) => {
  const page = await open(t, race, { hash: "#step=1" });
  const cells = await count(page, "#cells .cell");
  await press(page, "/", "z", "z");
  assert.match((await texts(page, "#cells"))[0], /No cell has “zz”/);
  await press(page, "Escape", "j");
  assert.deepEqual([await page.inputValue("#filter"), await count(page, "#cells .cell"), await position(page)], ["", cells, 2]);
});

test("the keys scroll the state, and neither C nor the slider changes more than it says", async (t) => {
  const page = await open(t, crowd("crowd", 3, 2), { hash: "#step=4" });
  await press(page, "s", "PageDown", "ArrowDown");
  await page.waitForFunction(() => document.getElementById("state").scrollTop > 0);
  assert.equal(await position(page), 4);
  await press(page, "Escape", "ArrowDown");
  assert.equal(await position(page), 5);

  const outside = Number(await page.locator(".row:not(.cause, .start)").first().getAttribute("data-index"));
  await page.locator("#scrubber").fill(String(outside));
  await press(page, "c", "c", "c");
  assert.equal(await position(page), outside);
  await page.locator("#scrubber").fill(String(outside + 1));
  await page.locator("#scrubber").fill(String(outside));
  assert.deepEqual([await page.isChecked("#cause-only"), await count(page, ".row:not(.cause, .start)")], [true, 0]);
});

test("a step's text can be selected", async (t) => {
  const page = await open(t, race, { hash: "#step=1" });
  const [deed] = await boxes(page, '.row[data-index="2"] .deed');
  await page.mouse.move(deed.left + 1, deed.top + 8);
  await page.mouse.down();
  await page.mouse.move(deed.right + 2, deed.top + 8, { steps: 3 });
  await page.mouse.up();
  assert.equal(await page.evaluate(() => getSelection().toString().trim()), race.trace.steps[1].text);
});

test("a passing run shows every step, and nothing as broken", async (t) => {
  const workload = `model = "openj9"
    threads = [{ kind = "virtual", run = ["call A.m", "yield"] }, { kind = "platform", run = ["recompile A.m", "gc global"] }]`;
  const pass = timeline("pass", ["run", scenario("pass", workload), "--runs", "1"]);
  const page = await open(t, pass);
  assert.deepEqual(await texts(page, "#verdict strong"), ["no-violation"]);
  assert.deepEqual([await count(page, ".row.cause"), await count(page, ".culprit")], [pass.trace.steps.length, 0]);
});

test("over 10,000 steps on 200 lanes can be stepped through and searched", async (t) => {
  const large = crowd("large", 200, 40);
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
  assert.ok(await page.evaluate(() => find("calls A.m")), "the browser finds a row far from the view");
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
