// The side panel: the current step with the cells that it changed, and what every cell holds just after it.

/** The cells shown of one array, such as `frames[…]`, which may have thousands. */
const FAMILY_MAX = 8;
const FILTERED_FAMILY_MAX = 100;
const STEP_LINES_MAX = 200;
const LINK_WORDS = {
  reads: (cell, step) => `reads ${cell} from step ${step}`,
  misses: (cell, step) => `does not see the store to ${cell} of step ${step}`,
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

function inspectStep(moment) {
  const heading = moment.isStuck ? "Where it stands in the end" : `Step ${moment.index}`;
  const thread = !moment.isStart && element("strong", "thread", timeline.lanes[moment.lane], " ");
  const item = (kind) => (text) => element("li", kind, text);
  const items = [
    ...moment.notes.slice(0, STEP_LINES_MAX).map(item("")),
    ...moment.remarks.map(item("remark")),
    ...(moment === turningPoint ? [item("turn")(timeline.turningPoint.text)] : []),
  ];
  const link = ({ on, kind, cell }) => linkTo(moments[on], "link", LINK_WORDS[kind](timeline.cells[cell], on));
  byId("step").replaceChildren(
    element("h2", "", heading, moment.isLooping ? ", in the loop" : ""),
    element("p", "", thread && inLaneColour(thread, moment.lane), moment.text),
    changes(moment),
    element("ul", "", ...items),
    ...moment.links.map(link),
    ...(moment.isStart ? [] : listing(timeline.sources[moment.source])),
  );
  byId("step").scrollTop = byId("step").parentElement.scrollTop = 0;
}

/** What `moment` changed, and in which cells: the evidence first. */
function changes({ index, writes }) {
  const changed = writes.filter(([cell]) => isChanged(cell, index));
  changed.sort(([a], [b]) => evidence.has(b) - evidence.has(a));
  const row = ([cell, value, change]) => {
    const [before, now] = [lastWrite(cell, index - 1).value, value].map((it) => timeline.values[it]);
    return cellRow(cell, { changed: true }, timeline.values[change] ?? `${before ?? "?"} → ${now}`);
  };
  const rows = changed.slice(0, STEP_LINES_MAX).map(row);
  return Object.assign(element("div", "", ...rows, more(changed.length - rows.length)), { id: "changes" });
}

function isChanged(cell, index) {
  return index > 0 && lastWrite(cell, index - 1).value !== lastWrite(cell, index).value;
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
  const typed = byId("filter").value.trim();
  const most = typed ? FILTERED_FAMILY_MAX : FAMILY_MAX;
  const [filter, reads] = [typed.toLowerCase(), new Set(moment.reads)];
  const row = (cell) => {
    const flags = { changed: isChanged(cell, moment.index), read: reads.has(cell) };
    return cellRow(cell, flags, timeline.values[lastWrite(cell, moment.index).value]);
  };
  const family = (cells) => {
    const matching = cells.filter((cell) => lowerCaseNames[cell].includes(filter));
    const rows = mostTelling(matching, most, moment).map(row);
    return rows.length ? [element("div", "family", ...rows, more(matching.length - rows.length))] : [];
  };
  const shown = families.flatMap(family);
  const none = element("div", "more", `No cell has “${typed}” in its name. Esc shows all.`);
  byId("cells").replaceChildren(...(shown.length || !typed ? shown : [none]));
}

function more(count) {
  return count > 0 && element("div", "more", `and ${count.toLocaleString("en")} more`);
}

/** At most `most` of `cells`: the evidence, and then those written last. */
function mostTelling(cells, most, { index }) {
  if (cells.length <= most) return cells;
  const weight = (cell) => lastWrite(cell, index).at + (evidence.has(cell) ? moments.length : 0);
  const weighed = cells.map((cell) => ({ cell, weight: weight(cell) }));
  const heaviest = weighed.sort((a, b) => b.weight - a.weight).slice(0, most);
  return heaviest.map(({ cell }) => cell).sort((a, b) => evidence.has(b) - evidence.has(a) || a - b);
}

function cellRow(cell, flags, text) {
  const kinds = classes({ cell: true, ...flags, evidence: evidence.has(cell) });
  return element("div", kinds, element("span", "name", timeline.cells[cell]), element("span", "value", text));
}

