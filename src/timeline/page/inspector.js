// The side panel: the current step, and what every cell holds just after it.

/** The cells shown of one array, such as `frames[…]`, which may have thousands. */
const FAMILY_MAX = 8;
const FILTERED_FAMILY_MAX = 100;
const LINK_WORDS = {
  reads: (cell, step) => `reads ${cell} from step ${step}`,
  misses: (cell, step) => `misses the buffered store to ${cell} of step ${step}`,
  overwrites: (cell, step) => `overwrites ${cell} after step ${step}`,
};

const evidence = new Set(timeline.evidence);
const lowerCaseNames = timeline.cells.map((name) => name.toLowerCase());

/** The cells of each array together: first the evidence, last what never changes. */
const families = (() => {
  const byName = Map.groupBy(timeline.cells.keys(), (cell) => timeline.cells[cell].split("[")[0]);
  const changes = (cell) => histories[cell].some(({ value }) => value !== histories[cell][0].value);
  const rank = (cells) => (!cells.some(changes) ? 2 : cells.some((it) => evidence.has(it)) ? 0 : 1);
  const ranked = [...byName.values()].map((cells) => ({ cells, rank: rank(cells) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ cells }) => cells);
})();

function inspectStep(moment, onPick) {
  const heading = moment.isStuck ? "Cannot take this step" : `Step ${moment.index}`;
  const thread = !moment.isStart && element("strong", "thread", timeline.lanes[moment.lane], " ");
  const link = ({ on, kind, cell }) => {
    const button = element("button", "link", LINK_WORDS[kind](timeline.cells[cell], on));
    button.addEventListener("click", () => onPick(moments[on]));
    return button;
  };
  byId("step").replaceChildren(
    element("h2", "", heading),
    element("p", "", thread && inLaneColour(thread, moment.lane), moment.text),
    element("ul", "", ...moment.notes.slice(0, 200).map((note) => element("li", "", note))),
    ...(moment.isStart ? [] : listing(timeline.sources[moment.source])),
    ...moment.links.map(link),
  );
}

function listing({ file, line, firstLine, lines }) {
  const place = element("div", "place", `${file}:${line}`);
  if (!lines.length) return [place];
  const indent = Math.min(...lines.filter((text) => text.trim()).map((text) => text.search(/\S/)));
  const numbered = lines.map((text, offset) => {
    const number = firstLine + offset;
    const shown = `${String(number).padStart(3)}  ${text.slice(indent)}`;
    return element("div", classes({ here: number === line }), shown);
  });
  return [place, element("pre", "listing", ...numbered)];
}

function inspectCells(moment) {
  const filter = byId("filter").value.trim().toLowerCase();
  const most = filter ? FILTERED_FAMILY_MAX : FAMILY_MAX;
  const reads = new Set(moment.reads);
  const family = (cells) => {
    const matching = cells.filter((cell) => lowerCaseNames[cell].includes(filter));
    const rows = mostTelling(matching, most, moment).map((cell) => cellRow(cell, moment, reads));
    const hidden = matching.length - rows.length;
    const more = hidden > 0 && element("div", "more", `and ${hidden.toLocaleString("en")} more`);
    return rows.length ? [element("div", "family", ...rows, more)] : [];
  };
  byId("cells").replaceChildren(...families.flatMap(family));
}

/** At most `most` of `cells`: the evidence, and then those written last. */
function mostTelling(cells, most, { index }) {
  if (cells.length <= most) return cells;
  const weight = (cell) => lastWrite(cell, index).at + (evidence.has(cell) ? moments.length : 0);
  const weighed = cells.map((cell) => ({ cell, weight: weight(cell) }));
  const heaviest = weighed.sort((a, b) => b.weight - a.weight).slice(0, most);
  return heaviest.map(({ cell }) => cell).sort((a, b) => evidence.has(b) - evidence.has(a) || a - b);
}

function cellRow(cell, { index }, reads) {
  const [before, now] = [lastWrite(cell, Math.max(index - 1, 0)), lastWrite(cell, index)];
  const changed = before.value !== now.value;
  const flags = classes({ cell: true, changed, read: reads.has(cell), evidence: evidence.has(cell) });
  const old = changed && element("del", "", timeline.values[before.value]);
  const value = element("span", "value", timeline.values[now.value]);
  return element("div", flags, element("span", "name", timeline.cells[cell]), element("span", "", old, value));
}

