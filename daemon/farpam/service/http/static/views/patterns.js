// The list of patterns, beside the evidence for the one that is chosen.

import { RELOAD, noData, nothingFound } from "../advice.js";
import { getBlob } from "../api.js";
import { clock } from "../clock.js";
import { downloadButton, offer, searchBox, select } from "../controls.js";
import { el, message, meter } from "../dom.js";
import { counted, multiple, percent, rate } from "../format.js";
import { chain, patternText } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { addressWith, place } from "../place.js";
import { ask, isNarrowed, jobScope, range } from "../scope.js";
import { isStoreEmpty, job, jobName, onsetsIn, state } from "../state.js";
import { evidencePanels } from "./evidence.js";
import { similarLink, similarPanel } from "./similar.js";

const ORDERS = { surprise: "Most surprising", count: "Most frequent", length: "Longest" };

/**
 * Around onsets, a pattern is set against the controls and not against its parts, and one label can tell
 * much.
 */
const isAroundOnsets = () => Boolean(onsetsIn(job().options));

/** The first is the one that applies unless another is chosen. */
const orders = () => Object.keys(ORDERS).slice(isAroundOnsets() ? 1 : 0);

const textsOf = (answer) => answer.patterns.map((row) => patternText(row.pattern));

/** A snapshot is of all the job's events, so a narrower scope is mined on the spot. */
function question() {
  const { search, sort = orders()[0] } = place();
  const source = isNarrowed()
    ? { route: "mine", ...jobScope(), ...range() }
    : { route: "patterns", job: jobName() };
  return { ...source, search, sort, min_length: isAroundOnsets() ? 1 : 2 };
}

export function patternsView() {
  let shown = null; // the list's last answer, which stays while the next is loaded
  let heldCsv = null; // while paused, since the daemon will not keep the snapshot for ever
  let fallback = null; // the pattern that is shown until one is chosen. It stays while it is listed
  const chosen = () => place().pattern ?? fallback;
  const evidence = evidencePanels(chosen);
  const detail = el("div.stack");

  function holdCsv() {
    heldCsv = state.isPaused && shown ? csvOf(shown) : null;
    heldCsv?.catch(() => (heldCsv = null));
  }
  const getCsv = () => (state.isPaused && heldCsv) || csvOf(list.answer);
  const forNewList = { pattern: null };
  const order = select("sort", "Order", [], forNewList);
  const offerOrders = () =>
    offer(
      order,
      orders().map((sort, i) => [i ? sort : "", ORDERS[sort]]),
    );
  const list = new Panel("Patterns", {
    tools: [
      searchBox("Search, or a -> b", forNewList),
      order,
      downloadButton("CSV", "Save all the rows of this list", getCsv),
    ],
    pager: new Pager(25),
    question,
    load: (asked, signal) => load(asked, shown, signal),
    render(answer) {
      if (!textsOf(answer).includes(fallback)) fallback = textsOf(answer)[0];
      if (!answer.matching) return whyNone(answer);
      list.note.textContent = answer.snapshot
        ? `Snapshot ${answer.snapshot}`
        : `Mined from ${counted(answer.events, "event")}`;
      return el("div.scroll.rows", rowsOf(answer, chosen(), detail));
    },
    onanswer() {
      if (list.answer && list.error) return; // the list before is still shown
      if (!shown) scrollToChosen(list);
      shown = list.answer;
      if (!shown) fallback = null;
      holdCsv();
      for (const panel of [similar, ...evidence]) panel.update({ staysPut: true });
    },
  });
  const similar = similarPanel(list, textsOf, (answer) => el("div", rowsOf(answer, chosen(), detail)));
  detail.append(similar.node, ...evidence.map((panel) => panel.node));
  return {
    node: el("div.split", list.node, detail),
    panels: [list, similar, ...evidence],
    onplace: offerOrders,
    onpause: holdCsv,
  };
}

/**
 * Asks so that the same list can be had again: of one snapshot, or of the events up to one moment.
 * While paused, that is the snapshot of the list `before`, if it is still kept.
 */
async function load(question, before, signal) {
  if (question.route === "mine") {
    const end = clock.dated ? (state.pausedAt ?? state.status.now) : null;
    return ask({ ...question, to_time: question.to_time || end }, signal);
  }
  const askOf = (snapshot) => ask({ ...question, snapshot }, signal);
  const isHeld = state.isPaused && before?.job === question.job;
  const answer = isHeld ? await askOf(before.snapshot).catch(() => askOf()) : await askOf();
  return { ...answer, asked: { ...answer.asked, snapshot: answer.snapshot } };
}

/** Within the list only, so that the page stays where it is. */
function scrollToChosen({ body }) {
  const row = body.querySelector(".row[aria-current]");
  row?.parentElement.scrollTo(0, row.offsetTop - row.parentElement.offsetTop);
}

async function csvOf(answer) {
  if (!answer) throw new Error("there is no list to save");
  const blob = await getBlob({ ...answer.asked, format: "csv", limit: answer.matching });
  return { blob, fileName: answer.snapshot ? `patterns-${answer.snapshot}.csv` : "patterns.csv" };
}

/**
 * A row is no link itself, so that its text can be selected. A click on it follows the link of its figure.
 */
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
  const { count, support, expected, lift, significant } = row;
  const parts = [counted(count, support === null ? "occurrence" : "record")];
  // `lift` is given around onsets, and `expected` when the patterns are ordered by surprise.
  if (significant && lift != null)
    parts.push(`${multiple(lift)} chance`, `in ${counted(row.controls, "control")}`);
  else if (significant) parts.push(expected > 0 ? `${multiple(count / expected)} expected` : "none expected");
  if (significant === false) parts.push("could be chance");
  const link = similarLink(row, text);
  return el("span.note", parts.join(" · "), link && [" · ", link]);
}

function whyNone({ total, events, advice }) {
  if (isStoreEmpty()) return noData();
  if (!events && isNarrowed()) return message("No events in this range");
  if (place().search && total) return nothingFound();
  if (isNarrowed())
    return message("No sequence is frequent in these events", "Try a longer range, or more sources.");
  return message("No sequence is frequent yet", `${advice.join(" ")} ${RELOAD}`);
}
