// The list of patterns, beside the evidence for the one that is chosen.

import { get, request } from "../api.js";
import { chain, patternText, searchGlob } from "../chain.js";
import { el, message, meter, searchBox, select } from "../dom.js";
import { counted, multiple, number, percent, rate } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { evidence } from "./evidence.js";

const ORDERS = { surprise: "Most surprising", count: "Most frequent", length: "Longest" };
const MOST_EXPORTED = 10000;

export function patternsView(job) {
  const detail = evidence(job);
  const pager = new Pager(25, () => list.ask());
  const restart = () => {
    unchoose();
    pager.turnTo(0);
  };
  const search = searchBox("Search labels, or a -> b", restart);
  const order = select("Order", ORDERS, restart);
  const question = () => ({ job, sort: order.value, contains: searchGlob(search.value), min_length: 2 });
  let chosen = null; // the text of the pattern whose evidence is shown
  let wasClicked = false; // then it stays, even when it leaves the page

  function unchoose() {
    chosen = null;
    wasClicked = false;
  }

  function choose(row) {
    chosen = patternText(row.pattern);
    for (const each of list.body.querySelectorAll(".row")) {
      each.setAttribute("aria-pressed", each.dataset.pattern === chosen);
    }
    detail.show(row.pattern);
  }

  function line(row, highestCount) {
    const text = patternText(row.pattern);
    const onclick = () => {
      wasClicked = true;
      choose(row);
      const isBelowList = detail.node.offsetTop > list.node.offsetTop; // as in a narrow window
      if (isBelowList) detail.node.scrollIntoView({ behavior: "smooth" });
    };
    return el(
      row.significant === false ? "button.row.chance" : "button.row",
      { type: "button", "data-pattern": text, "aria-pressed": String(text === chosen), onclick },
      el("span.what", chain(row.pattern), remarks(row)),
      meter(row.count / highestCount, row.support === null ? rate(row.rate) : percent(row.support)),
    );
  }

  function render(answer) {
    const rows = answer.patterns;
    if (!rows.length) {
      unchoose();
      detail.show(null);
      return [nothingFound(answer, search.value), pager.footer(answer.matching)];
    }
    const isListed = rows.some((row) => patternText(row.pattern) === chosen);
    if (!isListed && !wasClicked) choose(rows[0]);
    if (list.body.contains(document.activeElement)) {
      // The rows are about to be replaced, which would lose the keyboard's place.
      queueMicrotask(() => list.body.querySelector("[aria-pressed=true]")?.focus({ preventScroll: true }));
    }
    const highestCount = Math.max(...rows.map((row) => row.count));
    return [
      el(
        "div.scroll.rows",
        rows.map((row) => line(row, highestCount)),
      ),
      pager.footer(answer.matching),
    ];
  }

  const save = el("button", { type: "button", title: `Save up to ${number(MOST_EXPORTED)} rows` }, "CSV");
  save.onclick = () => download(question()).catch(() => list.ask()); // the list then shows what is wrong
  const list = new Panel({
    title: "Patterns",
    tools: [search, order, save],
    load: (signal) => get("v1/patterns", { ...question(), ...pager.parameters }, signal),
    render,
  });
  return {
    node: el("div.split", list.node, detail.node),
    panels: [list, ...detail.panels],
    close: detail.close,
  };
}

function remarks({ count, support, expected, significant, stands_for: standsFor }) {
  const parts = [counted(count, support === null ? "occurrence" : "record")];
  // `significant` is given only when the patterns are ordered by surprise.
  if (significant) parts.push(expected > 0 ? `${multiple(count / expected)} expected` : "none expected");
  if (significant === false) parts.push("could be chance");
  if (standsFor > 1) parts.push(`${number(standsFor - 1)} similar`);
  return el("span.note", parts.join(" · "));
}

function nothingFound({ total, advice }, typed) {
  if (typed.trim() && total) return message("No pattern matches", "Try fewer letters, or another label.");
  return message("No sequence is frequent yet", advice.join(" "));
}

async function download(question) {
  const response = await request("v1/patterns", { ...question, format: "csv", limit: MOST_EXPORTED });
  const href = URL.createObjectURL(await response.blob());
  el("a", { href, download: `patterns-${response.headers.get("Farpam-Snapshot")}.csv` }).click();
  URL.revokeObjectURL(href);
}
