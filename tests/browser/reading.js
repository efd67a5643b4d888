// Reading what a page shows.

import assert from "node:assert/strict";

export const shipped = (file, name) => ["check", `scenarios/${file}.toml`, "--case", name];
export const texts = (page, selector) => page.locator(selector).allTextContents();
export const count = (page, selector) => page.locator(selector).count();
export const position = async (page) => Number(await page.locator(".row.current").getAttribute("data-index"));

export function valueOf(page, name) {
  const cell = page.locator("#cells .cell", { has: page.getByText(name, { exact: true }) });
  return cell.locator(".value").textContent();
}

/** What the recording says that `cell` holds after so many steps. */
export function recorded({ initial, steps }, cell, stepCount) {
  const writes = steps.slice(0, stepCount).flatMap((step) => step.writes ?? []);
  return [...initial, ...writes].findLast((write) => write.cell === cell).value;
}

/** The box of the first element that each selector finds. */
export function boxes(page, ...selectors) {
  return page.evaluate((all) => all.map((it) => document.querySelector(it).getBoundingClientRect().toJSON()), selectors);
}

/** Its dot, which is left of its card, and its first words. */
export async function assertCurrentRowIsInView(page) {
  const [deed, number, chart, heads] = await boxes(page, ".current .deed", ".current .number", "#chart", "#heads");
  assert.ok(deed.left - 30 >= number.right && Math.min(deed.right, deed.left + 150) <= chart.right, "sideways");
  assert.ok(deed.top >= heads.bottom && deed.top + 18 <= chart.bottom, "up and down");
}
