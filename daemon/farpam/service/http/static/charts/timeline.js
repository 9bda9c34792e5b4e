// One occurrence of a pattern in each of some records: a dot for each event, and a bar for its uncertainty.

import { colourOf } from "../chain.js";
import { clock, duration, instant, moment, shortened, visible } from "../format.js";
import { axis, tip } from "./chart.js";

const BAR = 14; // pixels
const DAY = 86400;
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, DAY];

export function timelineOption(matches, theme, width) {
  const events = matches.flatMap(({ entity, witness }, row) =>
    witness.map((event, place) => {
      const since = (time) => instant(time) - instant(witness[0].time);
      const value = [since(event.time), row, since(event.earliest), since(event.latest)];
      return { value, entity, event, itemStyle: { color: theme(colourOf(place)) } };
    }),
  );
  const spans = matches.map((_, row) => {
    const own = events.filter(({ value }) => value[1] === row).map(({ value }) => value[0]);
    return [0, row, Math.min(...own), Math.max(...own)];
  });
  const [first, last] = [
    Math.min(...events.map(({ value }) => value[2])),
    Math.max(...events.map(({ value }) => value[3])),
  ];
  fanOut(events, (last - first) / 100);
  const isRoomy = width > 480;
  const name = ({ entity, witness }) =>
    shortened(visible(entity), 16) + (isRoomy ? `   ${moment(witness[0].time).replace(/:\d\d$/, "")}` : "");
  return {
    grid: { left: 16, right: 24, top: 4, bottom: 8, outerBoundsMode: "same" },
    tooltip: { formatter: ({ data }) => describe(data) },
    xAxis: axis(theme, timeAxis(first, last, isRoomy ? 7 : 4)),
    yAxis: axis(theme, {
      type: "category",
      inverse: true,
      data: matches.map(name),
      axisLabel: { margin: 16, interval: 0 },
    }),
    series: [
      bars(spans, 1.5, () => ({ fill: theme("--arrow") })),
      bars(events, BAR, (api) => ({ fill: api.visual("color"), opacity: 0.3 })),
      {
        type: "scatter",
        data: events,
        symbolSize: 8,
        itemStyle: { opacity: 1, borderColor: theme("--card") },
      },
    ],
  };
}

/** Moves dots apart, up and down, that are so near that one would hide the others. */
function fanOut(events, near) {
  for (const each of events) {
    const [time, row] = each.value;
    const heap = events.filter(({ value }) => value[1] === row && Math.abs(value[0] - time) <= near);
    each.symbolOffset = [0, (heap.indexOf(each) - (heap.length - 1) / 2) * Math.min(5, BAR / heap.length)];
  }
}

/** Rounded bars from the third value of each item to its fourth. */
function bars(data, height, style) {
  const renderItem = (_, api) => {
    const [[left, y], [right]] = [2, 3].map((end) => api.coord([api.value(end), api.value(1)]));
    return {
      type: "rect",
      shape: { x: left, y: y - height / 2, width: right - left, height, r: 3 },
      style: style(api),
    };
  };
  return { type: "custom", data, renderItem, encode: { x: [2, 3], y: 1 }, silent: true };
}

/** An axis with ticks at round minutes and hours, which a decimal scale would miss. */
function timeAxis(first, last, nTicks) {
  const span = last - first || 1;
  const isOnClock = clock.dated && span > nTicks && span <= nTicks * DAY;
  const unit = clock.dated && span > nTicks * DAY ? DAY : 1;
  const decimal = [1, 2, 5, 10].map(
    (digit) => digit * unit * 10 ** Math.floor(Math.log10(span / nTicks / unit)),
  );
  const step = (isOnClock ? TICKS : decimal).find((each) => span / each <= nTicks);
  const lowest = Math.ceil(first / step);
  const customValues = Array.from({ length: nTicks + 1 }, (_, i) => (lowest + i) * step);
  return {
    min: first - span / 50,
    max: first + span + span / 50,
    axisTick: { show: false, customValues },
    axisLabel: { customValues, formatter: duration },
  };
}

function describe({ entity, event }) {
  const range =
    event.earliest !== event.latest && `between ${moment(event.earliest)} and ${moment(event.latest)}`;
  return tip(visible(event.event), `${visible(entity)}, ${moment(event.time)}`, range);
}
