// Where the user stands, and the keys, buttons and links that move them.

const PAGE = 10;

/** What "Cause only" keeps. The end of a loop says where it goes back to. */
const isKept = (moment) =>
  moment.isCause || moment === turningPoint || (moment.isLooping && moment.index === stepCount);
const keptMoments = moments.filter(isKept);
const [causeOnly, filter] = [byId("cause-only"), byId("filter")];
const [chart, address] = [new Chart(), new Address()];
let current;
/** The moments in the chart. A current step outside the cause is among them as a guest. */
let shown = [];
let guest = null;

function render(moment) {
  const newGuest = causeOnly.checked && !isKept(moment) ? moment : null;
  if (newGuest !== guest || (shown === moments) === causeOnly.checked || !current) {
    guest = newGuest;
    shown = causeOnly.checked ? moments.filter((it) => isKept(it) || it === guest) : moments;
    chart.fill(shown);
  }
  const step = Math.min(moment.index, stepCount).toLocaleString("en");
  byId("position").value = `step ${step} of ${stepCount.toLocaleString("en")}`;
  byId("scrubber").value = moment.index;
  chart.show(moment);
  // Drawing the same step again would lose the text that the user has selected.
  if (moment !== current) inspectStep(moment);
  current = moment;
  inspectCells(moment);
}

/** `gesture` names what the user is doing, if that comes in runs. */
function goTo(moment, gesture) {
  render(moment);
  address.write({ moment, causeOnly: causeOnly.checked, filter: filter.value }, gesture);
}

function followAddress() {
  const view = address.read();
  [causeOnly.checked, filter.value] = [view.causeOnly, view.filter];
  render(view.moment);
}

/** Goes `distance` places through `among`, which need not hold the current moment. */
function move(distance, among = shown) {
  const isBehind = ({ index }) => index < current.index + (distance > 0 ? 1 : 0);
  const place = countWhile(among, isBehind) + distance - (distance > 0 ? 1 : 0);
  goTo(among[clamp(place, 0, among.length - 1)], "step");
}

function scrubTo(index) {
  const among = causeOnly.checked ? keptMoments : moments;
  const next = countWhile(among, (moment) => moment.index < index);
  const [before, after] = [among[Math.max(next - 1, 0)], among[Math.min(next, among.length - 1)]];
  goTo(index - before.index < after.index - index ? before : after, "scrub");
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

function backToChart() {
  byId("chart").focus();
  if (!filter.value) return;
  filter.value = "";
  goTo(current);
}

/** The lines under the verdict that lead to where the execution turns, and where it repeats. */
function landmarks() {
  const line = (kind, moment, link, text) => element("p", kind, linkTo(moment, "", link), text);
  const steps = loopStart?.index === stepCount ? `Step ${stepCount} repeats` : `Steps ${loopStart?.index} to ${stepCount} repeat`;
  return [
    turningPoint &&
      line("turning", turningPoint, "◆ Turning point", `: ${timeline.turningPoint.text}`),
    loopStart && line("looping", loopStart, `↻ ${steps} for ever`),
    ...timeline.remarks.map((remark) => element("p", "", remark)),
  ].filter(Boolean);
}

/** Those that `scroll` are left to a side panel that has the focus. */
const actions = [
  { button: "first", keys: ["home"], scroll: true, act: () => goTo(shown[0]) },
  { button: "last", keys: ["end"], scroll: true, act: () => goTo(shown.at(-1)) },
  { button: "back", keys: ["arrowleft", "k"], act: () => move(-1) },
  { button: "forward", keys: ["arrowright", "j"], act: () => move(1) },
  { button: "theme", keys: [], act: switchTheme },
  { keys: ["arrowup"], scroll: true, act: () => move(-1) },
  { keys: ["arrowdown"], scroll: true, act: () => move(1) },
  { keys: ["pageup"], scroll: true, act: () => move(-PAGE) },
  { keys: ["pagedown"], scroll: true, act: () => move(PAGE) },
  { keys: ["p"], act: () => move(-1, keptMoments) },
  { keys: ["n"], act: () => move(1, keptMoments) },
  { keys: ["t"], act: () => turningPoint && goTo(turningPoint) },
  { keys: ["c"], act: () => passes || causeOnly.click() },
  { keys: ["s"], act: () => byId("state").focus() },
  { keys: ["/"], act: () => filter.focus() },
  { keys: ["escape"], act: backToChart },
];

for (const { button, act } of actions) if (button) byId(button).addEventListener("click", act);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === filter && event.key !== "Escape") {
    if (event.key === "Enter") byId("chart").focus();
    return;
  }
  const action = actions.find(({ keys }) => keys.includes(event.key.toLowerCase()));
  if (!action || (action.scroll && event.target.closest("aside"))) return;
  event.preventDefault();
  action.act();
});
addEventListener("click", (event) => {
  const target = event.target.closest("[data-index]");
  const isLink = target?.matches("a");
  const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!target || (isLink ? opensTab : !getSelection().isCollapsed)) return;
  event.preventDefault();
  goTo(moments[target.dataset.index]);
  if (isLink) byId("chart").focus({ preventScroll: true });
});
addEventListener("popstate", followAddress);
addEventListener("resize", () => {
  chart.fit();
  chart.show(current);
});
causeOnly.addEventListener("change", () => goTo(current, "cause"));
filter.addEventListener("input", () => {
  inspectCells(current);
  address.write({ moment: current, causeOnly: causeOnly.checked, filter: filter.value }, "filter");
});
byId("scrubber").addEventListener("input", ({ target }) => scrubTo(Number(target.value)));

history.scrollRestoration = "manual";
byId("scrubber").max = moments.length - 1;
byId("landmarks").append(...landmarks());
byId("legend").open = matchMedia("(width >= 900px)").matches;
followAddress();
