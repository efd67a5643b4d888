// Where the user stands, and the keys and buttons that move them.

/** A longer execution opens with its cause alone. */
const SHORT_EXECUTION = 40;
const PAGE = 10;

const causeMoments = moments.filter((moment) => moment.isCause);
const causeOnly = byId("cause-only");
const chart = new Chart(goTo);
let current = moments.at(-1);

function shownMoments() {
  return causeOnly.checked ? causeMoments : moments;
}

function goTo(moment) {
  current = moment;
  if (causeOnly.checked && !moment.isCause) {
    causeOnly.checked = false;
    chart.layOut(moments);
  }
  const [step, steps] = [Math.min(moment.index, stepCount), stepCount];
  byId("position").value = `step ${step.toLocaleString("en")} of ${steps.toLocaleString("en")}`;
  byId("scrubber").value = moment.index;
  chart.show(moment);
  inspectStep(moment, goTo);
  inspectCells(moment);
}

/** Goes `distance` places through `among`, which need not hold the current moment. */
function move(distance, among = shownMoments()) {
  const isBehind = ({ index }) => index < current.index + (distance > 0 ? 1 : 0);
  const place = countWhile(among, isBehind) + distance - (distance > 0 ? 1 : 0);
  goTo(among[clamp(place, 0, among.length - 1)]);
}

function layOut() {
  const shown = shownMoments();
  chart.layOut(shown);
  goTo(shown.find(({ index }) => index >= current.index) ?? shown.at(-1));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

const actions = [
  { button: "first", keys: ["home"], act: () => move(-Infinity) },
  { button: "last", keys: ["end"], act: () => move(Infinity) },
  { button: "back", keys: ["arrowup", "arrowleft", "k"], act: () => move(-1) },
  { button: "forward", keys: ["arrowdown", "arrowright", "j"], act: () => move(1) },
  { button: "theme", keys: [], act: switchTheme },
  { keys: ["pageup"], act: () => move(-PAGE) },
  { keys: ["pagedown"], act: () => move(PAGE) },
  { keys: ["p"], act: () => move(-1, causeMoments) },
  { keys: ["n"], act: () => move(1, causeMoments) },
  { keys: ["c"], act: () => causeOnly.click() },
  { keys: ["/"], act: () => byId("filter").focus() },
];

for (const { button, act } of actions) if (button) byId(button).addEventListener("click", act);

addEventListener("keydown", (event) => {
  if (event.target === byId("filter")) {
    if (event.key === "Escape" || event.key === "Enter") byId("chart").focus();
    return;
  }
  const action = actions.find(({ keys }) => keys.includes(event.key.toLowerCase()));
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action.act();
});
addEventListener("resize", layOut);
causeOnly.addEventListener("change", layOut);
byId("filter").addEventListener("input", () => inspectCells(current));
byId("scrubber").addEventListener("input", ({ target }) => goTo(moments[target.value]));

byId("scrubber").max = moments.length - 1;
causeOnly.checked = stepCount > SHORT_EXECUTION;
layOut();
