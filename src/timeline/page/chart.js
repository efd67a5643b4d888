// The lanes, rows and arrows. Only what is in view exists, so length and width cost nothing.

const ROW_HEIGHT = 36;
const NOTE_HEIGHT = 18;
const BANNER_HEIGHT = 26;
const DOT_TOP = 18;
const NOTES_MAX = 6;
const FIRST_LANE = 84;
const CARD_WIDTH = 430;
const LANE_WIDTH = { least: 26, named: 120, most: 300 };

/** The links within the cause, but for those that an earlier one between their lanes implies. */
const causeLinks = timeline.cause
  .map((step) => moments[step + 1])
  .flatMap((to) => latestOfEachLane(to, (from) => from.isCause).map((link) => ({ ...link, to })))
  .filter((link, place, links) => !links.slice(0, place).some((earlier) => implies(earlier, link)));

class Chart {
  #view = byId("chart");
  #rows = [];
  #rowOf = new Map();
  /** The distance from the left of each lane that is shown. */
  #laneX = new Map();
  #laneWidth = 0;
  #current = moments[0];

  constructor(onPick) {
    this.#view.addEventListener("scroll", () => this.#draw());
    byId("rows").addEventListener("click", ({ target }) => {
      const row = target.closest(".row");
      if (row) onPick(moments[row.dataset.index]);
    });
  }

  /** Makes room for `shown`, which is some of the moments, in order. */
  layOut(shown) {
    let top = 6;
    this.#rows = shown.map((moment, place) => {
      const banner = bannerOf(moment, shown[place - 1]);
      if (banner) top += BANNER_HEIGHT;
      const notes = Math.min(moment.notes.length, NOTES_MAX) + (moment === culprit ? 1 : 0);
      const row = { moment, banner, top, height: ROW_HEIGHT + notes * NOTE_HEIGHT };
      top += row.height;
      return row;
    });
    this.#rowOf = new Map(this.#rows.map((row) => [row.moment.index, row]));
    byId("sheet").style.height = `${top + 24}px`;
    this.#layOutLanes(shown);
  }

  #layOutLanes(shown) {
    const used = new Set(shown.flatMap(({ lane, holder }) => [lane, holder]));
    const lanes = [...timeline.lanes.keys()].filter((lane) => used.has(lane));
    const gaps = Math.max(lanes.length - 1, 1);
    const room = this.#view.clientWidth - FIRST_LANE - CARD_WIDTH;
    this.#laneWidth = Math.floor(clamp(room / gaps, LANE_WIDTH.least, LANE_WIDTH.most));
    this.#laneX = new Map(lanes.map((lane, place) => [lane, FIRST_LANE + place * this.#laneWidth]));
    const isCrowded = this.#laneWidth < LANE_WIDTH.named;
    const width = `max(100%, ${FIRST_LANE + gaps * this.#laneWidth + CARD_WIDTH}px)`;
    Object.assign(byId("heads").style, { width, height: isCrowded ? "104px" : "36px" });
    byId("heads").className = classes({ crowded: isCrowded });
    byId("sheet").style.width = width;
  }

  /** Marks `moment` as the current one, and brings it into view. */
  show(moment) {
    this.#current = moment;
    const view = this.#view;
    const { top, height } = this.#rowOf.get(moment.index);
    const room = view.clientHeight - byId("heads").offsetHeight;
    const margin = Math.min(2 * ROW_HEIGHT, room / 4);
    view.scrollTop = clamp(view.scrollTop, top + height + margin - room, top - margin);
    const x = this.#laneX.get(moment.lane) ?? 0;
    view.scrollLeft = clamp(view.scrollLeft, x + CARD_WIDTH - view.clientWidth, x - FIRST_LANE);
    this.#draw();
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.#view;
    const first = countWhile(this.#rows, (row) => row.top + row.height < scrollTop);
    const end = countWhile(this.#rows, (row) => row.top < scrollTop + clientHeight);
    const rows = this.#rows.slice(first, end);
    const isInView = ([, x]) => x > scrollLeft - LANE_WIDTH.most && x < scrollLeft + clientWidth;
    const lanes = [...this.#laneX].filter(isInView);
    const [y1, y2] = [scrollTop, Math.min(scrollTop + clientHeight, byId("sheet").offsetHeight)];
    const line = ([lane, x]) => inLaneColour(shape("line", { class: "lane", x1: x, x2: x, y1, y2 }), lane);
    byId("heads").replaceChildren(...lanes.map(([lane, x]) => this.#head(lane, x)));
    byId("rows").replaceChildren(...rows.map((row) => this.#row(row)));
    byId("lines").replaceChildren(...lanes.map(line), ...this.#arrows(rows));
  }

  #head(lane, x) {
    const head = inLaneColour(element("div", "head", timeline.lanes[lane]), lane);
    head.title = timeline.lanes[lane];
    head.style.left = `${x - 12}px`;
    if (this.#laneWidth >= LANE_WIDTH.named) head.style.maxWidth = `${this.#laneWidth - 6}px`;
    return head;
  }

  #row({ moment, banner, top, height }) {
    const flags = classes({
      row: true,
      cause: moment.isCause && !moment.isStart,
      culprit: moment === culprit || moment.isStuck,
      looping: moment.isLooping,
      stuck: moment.isStuck,
      current: moment === this.#current,
    });
    const x = this.#laneX.get(moment.lane) ?? FIRST_LANE;
    const [dot, text] = [element("span", "dot"), card(moment)];
    dot.style.left = `${x}px`;
    Object.assign(text.style, { left: `${x + 14}px`, maxWidth: `calc(100% - ${x + 24}px)` });
    const number = element("span", "number", moment.isStuck ? "" : String(moment.index));
    const label = banner && element("span", "banner", banner);
    const row = element("div", flags, label, number, !moment.isStart && dot, text);
    Object.assign(row.style, { top: `${top}px`, height: `${height}px` });
    row.dataset.index = moment.index;
    return inLaneColour(row, moment.lane ?? 0);
  }

  /** Arrows between threads: within the cause, into the current step, and from those who wait. */
  #arrows(rowsInView) {
    const current = this.#current;
    const intoCurrent = latestOfEachLane(current, (from) => this.#rowOf.has(from.index));
    const draw = (moment, { on, kind }) => {
      const flags = classes({ [kind]: true, current: moment === current });
      return arrow(this.#spot(moments[on]), this.#spot(moment), flags);
    };
    const links = [
      ...causeLinks.filter(({ to }) => to !== current).map((link) => draw(link.to, link)),
      ...intoCurrent.map((link) => draw(current, link)),
    ];
    const waits = rowsInView.map((row) => row.moment).filter((it) => it.isStuck && it.holder !== null);
    return [...links, ...waits.map((moment) => this.#waitArrow(moment))];
  }

  /** It runs along the bottom of the waiter's row to the lane of the thread that blocks it. */
  #waitArrow(moment) {
    const { top, height } = this.#rowOf.get(moment.index);
    const [from, x, y] = [this.#spot(moment), this.#laneX.get(moment.holder), top + height];
    const side = x < from.x ? -1 : 1;
    const path = `M${from.x},${from.y} V${y - 8} q0,8 ${8 * side},8 H${x - 8 * side}`;
    return arrowShape(path, `${x},${y} ${x - 9 * side},${y - 4} ${x - 9 * side},${y + 4}`, "waits");
  }

  #spot({ lane, index }) {
    return { x: this.#laneX.get(lane), y: this.#rowOf.get(index).top + DOT_TOP };
  }
}

function bannerOf(moment, previous) {
  if (moment.isLooping && !previous.isLooping) return "↻ again and again, for ever";
  if (moment.isStuck && !previous.isStuck) return "stuck for ever";
  return null;
}

function card(moment) {
  let notes = moment.notes;
  if (notes.length > NOTES_MAX) notes = [notes[0], "…", ...notes.slice(2 - NOTES_MAX)];
  const verdict = byId("verdict").firstElementChild.textContent;
  return element(
    "div",
    "card",
    element("div", "", moment.text),
    ...notes.map((note) => element("div", "note", note)),
    moment === culprit && element("div", "broken", `breaks ${verdict}`),
  );
}

/** Of the links from other lanes whose steps are `wanted`, the latest from each lane. */
function latestOfEachLane(moment, wanted) {
  const latest = new Map();
  for (const link of moment.links) {
    const from = moments[link.on];
    const isLater = link.on > (latest.get(from.lane)?.on ?? 0);
    if (from.lane !== moment.lane && isLater && wanted(from)) latest.set(from.lane, link);
  }
  return [...latest.values()];
}

function implies(earlier, link) {
  const joinsSameLanes =
    earlier.to.lane === link.to.lane && moments[earlier.on].lane === moments[link.on].lane;
  return joinsSameLanes && earlier.on >= link.on;
}

/** It leaves one dot downwards, and reaches the other from the left or, past its card, from above. */
function arrow(from, { x, y }, kind) {
  const start = `M${from.x},${from.y + 6}`;
  if (from.x < x) {
    const path = `${start} C${from.x},${y} ${from.x},${y} ${x - 14},${y}`;
    return arrowShape(path, `${x - 7},${y} ${x - 15},${y - 4} ${x - 15},${y + 4}`, kind);
  }
  const gap = y - DOT_TOP;
  const path = `${start} C${from.x},${gap} ${from.x},${gap} ${x + 20},${gap} Q${x + 10},${gap} ${x + 8},${y - 12}`;
  return arrowShape(path, `${x + 3},${y - 6} ${x + 4},${y - 15} ${x + 12},${y - 10}`, kind);
}

function arrowShape(d, points, kind) {
  const group = shape("g", { class: `arrow ${kind}` });
  group.append(shape("path", { d }), shape("polygon", { points }));
  return group;
}

function shape(tag, attributes) {
  const made = document.createElementNS(byId("lines").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

