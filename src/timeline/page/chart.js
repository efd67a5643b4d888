// The lanes, and the rows on them. Every row is in the document, so that its text can be found and
// selected. Lines, arrows and labels are drawn only for what is in view.

const CARD_WIDTH = { least: 210, wanted: 430 };
const LANE_WIDTH = { least: 24, most: 300 };
/** Labels that would overlap go one above another. Past this many, they slant. */
const TIERS_MAX = 4;
const TIER_HEIGHT = 22;
const SLANTED_HEIGHT = 104;
/** The rows that the browser lays out together. */
const CHUNK = 100;
const GUTTER = 18 + 7 * String(stepCount).length;
const FIRST_LANE = GUTTER + 20;

class Chart {
  #view = byId("chart");
  #shown = [];
  #rows = new Map();
  /** The lanes that are shown, and the place of each among them. */
  #lanes = [];
  #places = new Map();
  #laneWidth = 0;
  #tiers = [];
  #current = moments[0];
  #near = [];

  constructor() {
    this.#view.addEventListener("scroll", () => this.#draw());
  }

  /** Makes rows for `shown`, which is some of the moments, in order. */
  fill(shown) {
    const used = new Set(shown.flatMap(({ lane, holder }) => [lane, holder]));
    this.#shown = shown;
    this.#lanes = [...timeline.lanes.keys()].filter((lane) => used.has(lane));
    this.#places = new Map(this.#lanes.map((lane, place) => [lane, place]));
    this.#rows = new Map(shown.map((it) => [it, rowOf(it, this.#places.get(it.lane) ?? 0)]));
    const chunks = [];
    shown.forEach((moment, place) => {
      if (place % CHUNK === 0) chunks.push(element("div", "chunk"));
      chunks.at(-1).append(...withBanners(this.#rows.get(moment), moment, shown[place - 1]));
    });
    byId("rows").className = classes({ long: chunks.length > 3 });
    byId("rows").replaceChildren(...chunks);
    this.fit();
  }

  /** Spreads the lanes over the view. It scrolls sideways only if they cannot fit at their closest. */
  fit() {
    const gaps = Math.max(this.#lanes.length - 1, 1);
    const room = this.#view.clientWidth - FIRST_LANE - CARD_WIDTH.wanted;
    this.#laneWidth = Math.floor(clamp(room / gaps, LANE_WIDTH.least, LANE_WIDTH.most));
    const sizes = {
      gutter: GUTTER,
      "first-lane": FIRST_LANE,
      "lane-width": this.#laneWidth,
      "least-width": FIRST_LANE + gaps * this.#laneWidth + CARD_WIDTH.least,
    };
    for (const [name, size] of Object.entries(sizes)) this.#view.style.setProperty(`--${name}`, `${size}px`);
    this.#tiers = tiersOf(this.#lanes, this.#laneWidth);
    const tiers = this.#tiers.reduce((most, tier) => Math.max(most, tier + 1), 1);
    this.#view.className = classes({ crowded: tiers > TIERS_MAX });
    byId("heads").style.height = `${tiers > TIERS_MAX ? SLANTED_HEIGHT : 11 + tiers * TIER_HEIGHT}px`;
  }

  /** Marks `moment` as the current one, and brings it into view. */
  show(moment) {
    const [view, row] = [this.#view, this.#rows.get(moment)];
    this.#rows.get(this.#current)?.classList.remove("current");
    this.#current = moment;
    row.classList.add("current");
    this.#layOutAround(row.parentElement);
    const { x, y, bottom } = this.#spot(moment);
    const room = view.clientHeight - byId("heads").offsetHeight;
    const margin = Math.min(72, room / 5);
    // The top of a row that is taller than the view matters more than its bottom.
    view.scrollTop = Math.min(Math.max(view.scrollTop, bottom + margin - room), y - DOT_TOP - margin);
    const wanted = Math.min(CARD_WIDTH.wanted, view.clientWidth - FIRST_LANE);
    view.scrollLeft = clamp(view.scrollLeft, x + wanted - view.clientWidth, x - FIRST_LANE);
    this.#draw();
  }

  /** Far from the view, the height of a chunk is a guess. Those round the current row must not be. */
  #layOutAround(chunk) {
    for (const old of this.#near) old.classList.remove("near");
    this.#near = [chunk.previousElementSibling, chunk, chunk.nextElementSibling].filter(Boolean);
    for (const near of this.#near) near.classList.add("near");
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.#view;
    const isInView = (x) => x > scrollLeft - LANE_WIDTH.most && x < scrollLeft + clientWidth;
    const lanes = this.#lanes.filter((lane) => isInView(this.#x(lane)));
    const [y1, y2] = [scrollTop, Math.min(scrollTop + clientHeight, byId("sheet").offsetHeight)];
    const line = (lane) => {
      const x = this.#x(lane);
      return inLaneColour(shape("line", { class: "lane", x1: x, x2: x, y1, y2 }), lane);
    };
    const arrows = this.#arrows(this.#inView(y1, y2));
    byId("heads").replaceChildren(...lanes.flatMap((lane) => this.#head(lane)));
    byId("lines").replaceChildren(...lanes.map(line), ...arrows);
  }

  #head(lane) {
    const [place, name] = [this.#places.get(lane), timeline.lanes[lane]];
    const head = Object.assign(element("div", "head", name), { title: name });
    return [element("div", "stem lane"), head].map((part) => {
      part.style.setProperty("--place", place);
      part.style.setProperty("--tier", this.#tiers[place]);
      return inLaneColour(part, lane);
    });
  }

  /** The moments of the chunks that reach between `top` and `bottom`. */
  #inView(top, bottom) {
    const chunks = byId("rows").children;
    const first = countWhile(chunks, (chunk) => chunk.offsetTop + chunk.offsetHeight < top);
    const end = countWhile(chunks, (chunk) => chunk.offsetTop < bottom);
    return this.#shown.slice(first * CHUNK, end * CHUNK);
  }

  /** Arrows between threads: within the cause, into the current step, and from those who wait. */
  #arrows(inView) {
    const current = this.#current;
    const intoCurrent = latestOfEachLane(current, (from) => this.#rows.has(from));
    const links = [
      ...causeLinks.filter(({ to }) => to !== current),
      ...intoCurrent.map((link) => ({ ...link, to: current })),
    ];
    const crossesView = ({ on, to }) => on <= inView.at(-1)?.index && to.index >= inView[0].index;
    const draw = ({ on, to, kind }) =>
      arrow(this.#spot(moments[on]), this.#spot(to), classes({ [kind]: true, current: to === current }));
    const waits = inView.filter((it) => it.isStuck && it.holder !== null && it.holder !== it.lane);
    return [
      ...links.filter(crossesView).map(draw),
      ...waits.map((it) => waitArrow(this.#spot(it), this.#x(it.holder))),
    ];
  }

  #x(lane) {
    return FIRST_LANE + (this.#places.get(lane) ?? 0) * this.#laneWidth;
  }

  /** Where on the sheet the dot of `moment` is, and the bottom of its row. */
  #spot(moment) {
    const { top, bottom } = this.#rows.get(moment).getBoundingClientRect();
    const origin = byId("sheet").getBoundingClientRect().top;
    return { x: this.#x(moment.lane), y: top - origin + DOT_TOP, bottom: bottom - origin };
  }
}

/** How high each lane's label stands: above all those to its right that it would run into. */
function tiersOf(lanes, laneWidth) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  const tiers = [];
  for (let place = lanes.length - 1; place >= 0; place--) {
    const covered = Math.floor((ruler.measureText(timeline.lanes[lanes[place]]).width + 22) / laneWidth);
    tiers[place] = Math.max(-1, ...tiers.slice(place + 1, place + 1 + covered)) + 1;
  }
  return tiers;
}

