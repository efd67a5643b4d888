// The execution, as data.rs wrote it. The page's scripts are joined into one module.

const timeline = JSON.parse(document.getElementById("timeline").textContent);
const cause = new Set(timeline.cause);
const stepCount = timeline.steps.length;
const passes = timeline.property === null;

/** What the user can stand on: the start, then each step, then each thread that is stuck. */
const moments = [
  { isStart: true, isCause: true, text: "the initial state" },
  ...timeline.steps.map((step, index) => ({
    ...step,
    isCause: passes || cause.has(index),
    isLooping: timeline.loopStart !== null && index >= timeline.loopStart,
    links: step.links.map(([on, kind, cell]) => ({ on: on + 1, kind, cell })),
  })),
  ...timeline.waiters.map((waiter) => ({ ...waiter, isCause: true, isStuck: true })),
].map((moment, index) => ({ notes: [], remarks: [], reads: [], writes: [], links: [], ...moment, index }));

/** The step to which the last one goes back, if the execution never ends. */
const loopStart = moments.find((moment) => moment.isLooping);
/** The last step at which another choice would have avoided the failure, if that is known. */
const turningPoint = timeline.turningPoint && moments[timeline.turningPoint.step + 1];
/** The step that breaks the property, unless it takes a loop or a deadlock to do that. */
const culprit = passes || loopStart || timeline.waiters.length ? null : moments.at(-1);

/** For each cell, the moments at which it was written and the values that it got. */
const histories = timeline.cells.map(() => []);
for (const [cell, value] of timeline.initial) histories[cell].push({ at: 0, value });
for (const { index, writes } of moments) {
  for (const [cell, value] of writes) histories[cell].push({ at: index, value });
}

/** The last write to `cell` up to the moment `index`. */
function lastWrite(cell, index) {
  const history = histories[cell];
  return history[countWhile(history, (write) => write.at <= index) - 1] ?? { at: 0 };
}

/** How many of `items` satisfy `holds`, given that those come first. */
function countWhile(items, holds) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** `1 step`, `12,345 steps`. */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Strings among `children` become text nodes, so a recording's words are never markup. */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children.filter(Boolean));
  return made;
}

/** A link to `moment`, which can be followed, copied or opened in another tab. */
function linkTo({ index }, classes, text) {
  const link = element("a", classes, text);
  link.href = `#step=${index}`;
  link.dataset.index = index;
  return link;
}

/** The names of those of `flags` that are set. */
function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

/** Hues far apart for neighbours, and clear of the red that marks the violation. */
function inLaneColour(node, lane) {
  node.style.setProperty("--hue", 70 + ((180 + lane * 167) % 270));
  return node;
}

const byId = (id) => document.getElementById(id);

