// A chart that follows the size of its box and the page's colours.

import { el } from "../dom.js";
import { init } from "../vendor/echarts.esm.min.js";

// The page's policy forbids turning any text into markup. ECharts does so only to empty an element.
window.trustedTypes?.createPolicy("default", { createHTML: (markup) => (markup === "" ? "" : null) });

const DARK = matchMedia("(prefers-color-scheme: dark)");

export class Chart {
  #chart = null;
  #makeOption = null;
  #redraw = () => this.#paint();
  #observer = new ResizeObserver(this.#redraw);

  constructor(kind) {
    this.node = el(`div.chart.${kind}`, { role: "img" });
    this.#observer.observe(this.node);
    DARK.addEventListener("change", this.#redraw);
  }

  /** `makeOption(theme, width)` gives the ECharts option, where `theme(name)` is a custom property's value. */
  draw(makeOption, description) {
    this.#makeOption = makeOption;
    this.node.setAttribute("aria-label", description);
    queueMicrotask(this.#redraw); // once the node is in the page
    return this.node;
  }

  close() {
    this.#observer.disconnect();
    DARK.removeEventListener("change", this.#redraw);
    this.#chart?.dispose();
    this.#makeOption = null;
  }

  #paint() {
    if (!this.#makeOption || !this.node.clientWidth) return;
    this.#chart ??= init(this.node);
    const style = getComputedStyle(this.node);
    const theme = (name) => style.getPropertyValue(name);
    const option = this.#makeOption(theme, this.node.clientWidth);
    const tooltip = {
      confine: true,
      backgroundColor: theme("--card"),
      borderColor: theme("--line"),
      textStyle: { color: theme("--text"), fontSize: 12 },
      ...option.tooltip,
    };
    this.#chart.resize();
    this.#chart.setOption(
      { animation: false, textStyle: { fontFamily: style.fontFamily }, ...option, tooltip },
      { notMerge: true },
    );
  }
}

/** A tooltip's content. It must be an element: ECharts would take a string for markup. */
export const tip = (title, ...lines) =>
  el(
    "div.tip",
    el("strong", title),
    lines.map((line) => line && el("div", line)),
  );

/** An axis in the page's colours, with these settings on top. */
export function axis(theme, { axisLabel, ...rest }) {
  return {
    axisLine: { show: false },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: theme("--line") } },
    axisLabel: { color: theme("--faint"), fontSize: 11, hideOverlap: true, ...axisLabel },
    ...rest,
  };
}
