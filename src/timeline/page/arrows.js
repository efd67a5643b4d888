// The arrows between steps of different threads.

/** From the top of a row to the middle of its dot. */
const DOT_TOP = 18;

/** The links within the cause, but for those that an earlier one between their lanes implies. */
const causeLinks = timeline.cause
  .map((step) => moments[step + 1])
  .flatMap((to) => latestOfEachLane(to, (from) => from.isCause).map((link) => ({ ...link, to })))
  .filter(isNews());

/** Of the links from other lanes whose steps are `wanted`, the latest from each lane, and each miss. */
function latestOfEachLane(moment, wanted) {
  const [latest, missed] = [new Map(), []];
  for (const link of moment.links) {
    const from = moments[link.on];
    const isLater = link.on > (latest.get(from.lane)?.on ?? 0);
    if (from.lane === moment.lane || !wanted(from)) continue;
    if (link.kind === "misses") missed.push(link);
    else if (isLater) latest.set(from.lane, link);
  }
  return [...latest.values(), ...missed];
}

/** Accepts a miss, or a link that leaves a later step than any before it between the same lanes. */
function isNews() {
  const latest = new Map();
  return ({ on, to, kind }) => {
    const lanes = `${moments[on].lane} ${to.lane}`;
    return kind === "misses" || (on > (latest.get(lanes) ?? 0) && latest.set(lanes, on));
  };
}

/** It leaves one dot downwards, and reaches the other from the left or, past its card, from above. */
function arrow(from, { x, y }, kind) {
  const start = `M${from.x},${from.y + 6}`;
  if (from.x < x) {
    const path = `${start} V${y - 12} Q${from.x},${y} ${Math.min(from.x + 12, x - 14)},${y} H${x - 14}`;
    return arrowShape(path, `${x - 7},${y} ${x - 15},${y - 4} ${x - 15},${y + 4}`, kind);
  }
  const gap = y - DOT_TOP;
  const path = `${start} V${gap - 8} q0,8 -8,8 H${x + 14} Q${x + 10},${gap} ${x + 8},${y - 12}`;
  return arrowShape(path, `${x + 3},${y - 6} ${x + 4},${y - 15} ${x + 12},${y - 10}`, kind);
}

/** It runs along the bottom of the waiter's row to the lane, at `x`, of the thread that blocks it. */
function waitArrow(from, x) {
  const [side, y] = [x < from.x ? -1 : 1, from.bottom];
  const path = `M${from.x},${from.y} V${y - 8} q0,8 ${8 * side},8 H${x - 8 * side}`;
  return arrowShape(path, `${x},${y} ${x - 9 * side},${y - 4} ${x - 9 * side},${y + 4}`, "waits");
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

