// One occurrence of a pattern in each of some records: a dot for each event, and a bar for its uncertainty.
// Each record is a row, and its times count from its first event.

import { colourOf } from "../chain.js";
import { clock, duration, instant, moment, shortened, visible } from "../format.js";
import { axis, tip } from "./chart.js";

// Sizes in pixels.
const BAR_HEIGHT = 14;
const LINE_HEIGHT = 1.5;
const MOST_DOT_SHIFT = 5;
/** A chart that is wider than this also shows when each row starts, and has more ticks. */
const WIDE = 480;

const LONGEST_ENTITY = 16;
const DAY = 86400;
/** Round numbers of seconds between two ticks. */
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, DAY];

export function timelineOption(matches, theme, width) {
  const rows = matches.map((match, row) => dotsOf(match, row, theme));
  const dots = rows.flat();
  const first = Math.min(...dots.map((dot) => dot.earliest));
  const last = Math.max(...dots.map((dot) => dot.latest));
  for (const row of rows) fanOut(row, (last - first) / 100);
  const isWide = width > WIDE;
  return {
    grid: { left: 16, right: 24, top: 4, bottom: 8, outerBoundsMode: "same" },
    tooltip: { formatter: ({ data }) => describe(data) },
    xAxis: axis(theme, timeAxis(first, last, isWide ? 7 : 4)),
    yAxis: axis(theme, {
      type: "category",
      inverse: true,
      data: matches.map((match) => rowName(match, isWide)),
      axisLabel: { margin: 16, interval: 0 },
    }),
    series: [
      bars(rows.map(lineThrough), LINE_HEIGHT, () => ({ fill: theme("--arrow") })),
      bars(dots.map(uncertaintyOf), BAR_HEIGHT, (api) => ({ fill: api.visual("color"), opacity: 0.3 })),
      {
        type: "scatter",
        data: dots,
        symbolSize: 8,
        itemStyle: { opacity: 1, borderColor: theme("--card") },
      },
    ],
  };
}

/** An item for each event of a match. ECharts reads `value` and `itemStyle`. */
function dotsOf({ entity, witness }, row, theme) {
  const sinceStart = (time) => instant(time) - instant(witness[0].time);
  return witness.map((event, place) => ({
    entity,
    event,
    row,
    time: sinceStart(event.time),
    earliest: sinceStart(event.earliest),
    latest: sinceStart(event.latest),
    value: [sinceStart(event.time), row],
    itemStyle: { color: theme(colourOf(place)) },
  }));
}

function rowName({ entity, witness }, withTime) {
  const name = shortened(visible(entity), LONGEST_ENTITY);
  if (!withTime) return name;
  const withoutSeconds = moment(witness[0].time).replace(/:\d\d$/, "");
  return `${name}   ${withoutSeconds}`;
}

/** Moves a row's dots apart, up and down, where they are so near that one would hide the others. */
function fanOut(dots, near) {
  for (const dot of dots) {
    const cluster = dots.filter((other) => Math.abs(other.time - dot.time) <= near);
    const shift = Math.min(MOST_DOT_SHIFT, BAR_HEIGHT / cluster.length);
    const middle = (cluster.length - 1) / 2;
    dot.symbolOffset = [0, (cluster.indexOf(dot) - middle) * shift];
  }
}

function lineThrough(dots, row) {
  const times = dots.map((dot) => dot.time);
  return { value: [Math.min(...times), Math.max(...times), row] };
}

function uncertaintyOf({ earliest, latest, row, itemStyle }) {
  return { value: [earliest, latest, row], itemStyle };
}

/** A series of rounded bars. The `value` of each item is its start, its end and its row. */
function bars(data, height, style) {
  const renderItem = (_, api) => {
    const [start, end, row] = [api.value(0), api.value(1), api.value(2)];
    const [left, y] = api.coord([start, row]);
    const [right] = api.coord([end, row]);
    return {
      type: "rect",
      shape: { x: left, y: y - height / 2, width: right - left, height, r: 3 },
      style: style(api),
    };
  };
  return { type: "custom", data, renderItem, encode: { x: [0, 1], y: 2 }, silent: true };
}

function timeAxis(first, last, nTicks) {
  const length = last - first || 1;
  const margin = length / 50;
  const step = tickStep(length, nTicks);
  const lowest = Math.ceil(first / step);
  const customValues = Array.from({ length: nTicks + 1 }, (_, i) => (lowest + i) * step);
  return {
    min: first - margin,
    max: first + length + margin,
    axisTick: { show: false, customValues },
    axisLabel: { customValues, formatter: duration },
  };
}

/** The least round step that gives at most `nTicks`. A decimal scale would miss round minutes and hours. */
function tickStep(length, nTicks) {
  const fits = (step) => length / step <= nTicks;
  const isInDays = clock.dated && !fits(DAY);
  if (clock.dated && !isInDays && !fits(1)) return CLOCK_STEPS.find(fits);
  const unit = isInDays ? DAY : 1;
  const powerOfTen = 10 ** Math.floor(Math.log10(length / nTicks / unit));
  return [1, 2, 5, 10].map((digit) => digit * unit * powerOfTen).find(fits);
}

function describe({ entity, event }) {
  const isUncertain = event.earliest !== event.latest;
  const interval = isUncertain ? `between ${moment(event.earliest)} and ${moment(event.latest)}` : null;
  return tip(visible(event.event), `${visible(entity)}, ${moment(event.time)}`, interval);
}
