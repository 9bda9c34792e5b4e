// A pattern's support or rate in each interval of time.

import { counted, moment, number, percent, rate } from "../format.js";
import { axis, tip } from "./chart.js";

/** With a support above this, the axis goes up to 100%. */
const HIGH_SUPPORT = 0.7;

export function trendOption(bins, theme) {
  const moments = bins.map((bin) => moment(bin.start));
  const areDays = moments.every((text) => text.endsWith(" 00:00:00"));
  const starts = areDays ? moments.map((text) => text.split(" ")[0]) : moments;
  const isHigh = bins.some((bin) => bin.support > HIGH_SUPPORT);
  const hasRates = bins[0].support === null;
  const textOf = (bin) =>
    hasRates
      ? `${rate(bin.rate)}: ${counted(bin.count, "occurrence")}`
      : `${percent(bin.support)}: ${number(bin.count)} of ${number(bin.records)} records`;
  const describe = ([{ dataIndex: i }]) => tip(`From ${starts[i]}`, textOf(bins[i]));
  return {
    grid: { left: 12, right: 20, top: 16, bottom: 10, outerBoundsMode: "same" },
    tooltip: { trigger: "axis", axisPointer: { type: "shadow" }, formatter: describe },
    xAxis: axis(theme, { type: "category", data: starts }),
    yAxis: axis(theme, {
      ...(isHigh ? { max: 1, interval: 0.25 } : { splitNumber: 3 }),
      axisLabel: { formatter: hasRates ? rate : (share) => `${number(100 * share)}%` },
    }),
    series: {
      type: "bar",
      data: bins.map((bin) => bin.support ?? bin.rate),
      barMaxWidth: 36,
      barCategoryGap: "22%",
      itemStyle: { color: theme("--accent"), borderRadius: [2, 2, 0, 0] },
    },
  };
}
