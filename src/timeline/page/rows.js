// The chart's rows: a card for each step, and banners between them.

const NOTES_MAX = 6;

/** What stands for `moment`, which is shown after `previous`: its row, and any banners round it. */
function withBanners(row, moment, previous) {
  const skipped = previous ? Math.min(moment.index, stepCount + 1) - previous.index - 1 : 0;
  const opensLoop = moment.isLooping && !previous.isLooping;
  const beforeLoop = opensLoop ? loopStart.index - previous.index - 1 : skipped;
  return [
    gap(beforeLoop, previous?.isLooping),
    opensLoop && banner("looping", `↻ from step ${loopStart.index}, again and again for ever`),
    gap(skipped - beforeLoop, true),
    moment.isStuck && !previous.isStuck && banner("stuck", loopStart ? "all the while" : "stuck for ever"),
    row,
    moment.isLooping && moment.index === stepCount && endOfLoop(),
  ].filter(Boolean);
}

function banner(kind, text) {
  return element("div", `banner ${kind}`, element("span", "", text));
}

function gap(steps, isLooping) {
  return steps > 0 && banner(classes({ gap: true, looping: isLooping }), `⋮ ${counted(steps, "step")}`);
}

function endOfLoop() {
  return element("div", "banner looping", linkTo(loopStart, "", `↻ and back to step ${loopStart.index}`));
}

/** The row of `moment`, whose lane is the `place`th of those that are shown. */
function rowOf(moment, place) {
  const flags = classes({
    row: true,
    start: moment.isStart,
    cause: moment.isCause && !moment.isStart,
    turning: moment === turningPoint,
    culprit: moment === culprit || moment.culprit,
    looping: moment.isLooping,
    stuck: moment.isStuck,
  });
  const number = linkTo(moment, "number", moment.isStuck ? "–" : String(moment.index));
  // Tab would otherwise take thousands of presses to leave the chart.
  number.tabIndex = -1;
  const row = element("div", flags, number, card(moment));
  row.dataset.index = moment.index;
  row.style.setProperty("--place", place);
  return inLaneColour(row, moment.lane ?? 0);
}

function card(moment) {
  let notes = moment.notes;
  if (notes.length > NOTES_MAX && !moment.isStuck) notes = [notes[0], "…", ...notes.slice(2 - NOTES_MAX)];
  const deed = element("div", "deed", moment.text);
  if (!moment.isStart) deed.dataset.thread = timeline.lanes[moment.lane];
  return element(
    "div",
    "card",
    deed,
    ...notes.map((note) => element("div", "note", note)),
    ...moment.remarks.map((remark) => element("div", "remark", remark)),
    moment === turningPoint && element("div", "turn", "turning point"),
    moment === culprit && element("div", "broken", `breaks ${timeline.property}`),
  );
}

