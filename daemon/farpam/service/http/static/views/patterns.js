// The list of patterns, beside the evidence for the one that is chosen.

import { RELOAD, noData, nothingFound } from "../advice.js";
import { getBlob, getJson } from "../api.js";
import { clock } from "../clock.js";
import { downloadButton, searchBox, select } from "../controls.js";
import { el, message, meter } from "../dom.js";
import { counted, multiple, percent, rate } from "../format.js";
import { chain, patternText } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { addressWith, place } from "../place.js";
import { isNarrowed, jobScope, range, settled } from "../scope.js";
import { isStoreEmpty, jobName, state } from "../state.js";
import { evidencePanels } from "./evidence.js";
import { similarLink, similarPanel } from "./similar.js";

const ORDERS = [
  ["", "Most surprising"],
  ["count", "Most frequent"],
  ["length", "Longest"],
];

const textsOf = (answer) => answer.patterns.map((row) => patternText(row.pattern));

/** A snapshot is of all the job's events, so a narrower scope is mined on the spot. */
function question() {
  const { search, sort = "surprise" } = place();
  const source = isNarrowed()
    ? { route: "mine", ...jobScope(), ...range() }
    : { route: "patterns", job: jobName() };
  return { ...source, search, sort, min_length: 2 };
}

export function patternsView() {
  let shown = null; // the list's last answer, which stays while the next is loaded
  let heldCsv = null; // while paused, since the daemon will not keep the snapshot for ever
  let usual = null; // the pattern that is shown until one is chosen. It stays while it is listed
  const chosen = () => place().pattern ?? usual;
  const evidence = evidencePanels(chosen);
  const detail = el("div.stack");

  function holdCsv() {
    heldCsv = state.isPaused && shown ? csvOf(shown) : null;
    heldCsv?.catch(() => (heldCsv = null));
  }
  const getCsv = () => (state.isPaused && heldCsv) || csvOf(list.answer);
  const forNewList = { pattern: null };
  const list = new Panel("Patterns", {
    tools: [
      searchBox("Search, or a -> b", forNewList),
      select("sort", "Order", ORDERS, forNewList),
      downloadButton("CSV", "Save all the rows of this list", getCsv),
    ],
    pager: new Pager(25),
    question,
    load: (asked, signal) => load(asked, state.isPaused ? shown : null, signal),
    render(answer) {
      if (!textsOf(answer).includes(usual)) usual = textsOf(answer)[0];
      if (!answer.matching) return whyNone(answer);
      list.note.textContent = answer.snapshot
        ? `Snapshot ${answer.snapshot}`
        : `Mined from ${counted(answer.events, "event")}`;
      return el("div.scroll.rows", rowsOf(answer, chosen(), detail));
    },
    onanswer() {
      shown = list.answer;
      if (!shown) usual = null;
      holdCsv();
      for (const panel of [similar, ...evidence]) panel.update({ staysPut: true });
    },
  });
  const similar = similarPanel(list, textsOf, (answer) => el("div", rowsOf(answer, chosen(), detail)));
  detail.append(similar.node, ...evidence.map((panel) => panel.node));
  return { node: el("div.split", list.node, detail), panels: [list, similar, ...evidence], onpause: holdCsv };
}

/** The answer, with the question that gives the same list again as `asked`. `held` is one whose data to stay with. */
async function load({ limit, offset, ...wanted }, held, signal) {
  const asked = settled(wanted);
  if (asked.route === "mine" && clock.dated) asked.to_time ??= held?.asked.to_time ?? state.status.now;
  const get = (snapshot) => getJson({ ...asked, snapshot, limit, offset }, signal);
  const isSameJob = asked.route === "patterns" && held?.job === asked.job;
  const answer = isSameJob ? await get(held.snapshot).catch(() => get()) : await get();
  return { ...answer, asked: { ...asked, snapshot: answer.snapshot } };
}

async function csvOf(answer) {
  if (!answer) throw new Error("there is no list to save");
  const blob = await getBlob({ ...answer.asked, format: "csv", limit: answer.matching });
  return { blob, fileName: answer.snapshot ? `patterns-${answer.snapshot}.csv` : "patterns.csv" };
}

/** A row is no link itself, so that its text can be selected. A click on it follows the link of its figure. */
function rowsOf({ patterns, observed }, chosen, detail) {
  const highestCount = Math.max(...patterns.map((row) => row.count));
  function onclick({ target, currentTarget }) {
    const link = target.closest("a");
    if (!link && getSelection().isCollapsed) currentTarget.querySelector(".choose").click();
    const isBelowList = detail.offsetLeft === detail.parentElement.offsetLeft; // as in a narrow window
    if (link?.matches(".choose") && isBelowList) detail.scrollIntoView({ behavior: "smooth" });
  }
  return patterns.map((row) => {
    const text = patternText(row.pattern);
    const link = {
      href: addressWith({ pattern: text, witnesses_page: null }),
      "aria-label": `Evidence for ${text}`,
    };
    return el(
      row.significant === false ? "div.row.chance" : "div.row",
      { "aria-current": text === chosen && "true", onclick },
      el("div.what", chain(row.pattern), remarks(row, text)),
      el(
        "a.choose",
        link,
        meter(
          row.count / highestCount,
          row.support === null ? rate(row.rate, observed) : percent(row.support),
        ),
      ),
    );
  });
}

function remarks(row, text) {
  const { count, support, expected, significant } = row;
  const parts = [counted(count, support === null ? "occurrence" : "record")];
  // `expected` is given only when the patterns are ordered by surprise.
  if (significant && expected != null)
    parts.push(expected > 0 ? `${multiple(count / expected)} expected` : "none expected");
  if (significant === false) parts.push("could be chance");
  const link = similarLink(row, text);
  return el("span.note", parts.join(" · "), link && [" · ", link]);
}

function whyNone({ total, events, advice }) {
  if (isStoreEmpty()) return noData();
  if (!events && isNarrowed()) return message("No events in this range");
  if (place().search && total) return nothingFound();
  return message("No sequence is frequent yet", `${advice.join(" ")} ${RELOAD}`);
}
