// Is anything wrong now? A verdict over a few checks, each with a card for what it found.

import { noData } from "../advice.js";
import { el, tiles } from "../dom.js";
import { counted, moment } from "../format.js";
import { nUnreadFiles } from "../health.js";
import { Panel, statusPanel } from "../panel.js";
import { isStoreEmpty, state } from "../state.js";
import { CHECKS } from "./checks.js";
import { daemonPanel } from "./daemon.js";

export function overviewView() {
  const panels = CHECKS.map((check) => panelOf(check, () => verdict.redraw()));
  const verdict = statusPanel("Now", {
    render() {
      if (isStoreEmpty()) return noData();
      const findings = CHECKS.map((check, i) => findingOf(check, panels[i])).filter(Boolean);
      return [headline(findings), tiles(findings)];
    },
  });
  verdict.node.classList.add("headless");
  const daemon = daemonPanel();
  const column = (side) => panels.filter((_, i) => CHECKS[i].side === side).map((panel) => panel.node);
  const columns = el(
    "div.cards",
    el("div.stack", column("left")),
    el("div.stack", column("right"), daemon.node),
  );
  return {
    node: el("div.stack", verdict.node, columns),
    panels: [...panels, daemon, verdict],
    onpause: () => verdict.redraw(),
  };
}

function panelOf(check, onanswer) {
  const link = el("a.more", "More");
  function question() {
    link.href = check.link();
    return isStoreEmpty() ? null : check.question();
  }
  return new Panel(check.title, { ...check, tools: [link], question, onanswer });
}

/** Null for a check that does not apply. One that has no answer must not pass for one that found nothing. */
function findingOf({ title, link, judge }, panel) {
  if (panel.node.hidden) return null;
  const tile = { name: title, href: link() };
  if (panel.answer) return { ...tile, isKnown: !panel.error, ...judge(panel.answer) };
  return panel.error
    ? { ...tile, value: "?", note: "cannot be worked out" }
    : { ...tile, value: "…", note: "working it out" };
}

function headline(findings) {
  if (state.isOffline) return el("h1.verdict.bad", "Unknown, since the daemon does not answer");
  if (state.isPaused) return el("h1.verdict", `Paused at ${moment(state.pausedAt)}`);
  const { status } = state;
  const troubles = findings.map((finding) => finding.trouble).filter(Boolean);
  if (nUnreadFiles(status)) troubles.push(counted(nUnreadFiles(status), "unread file"));
  if (status.problems.length) troubles.push("the daemon has a problem");
  if (troubles.length) {
    const isGrave = status.problems.length || findings.some((finding) => finding.tone === "bad");
    return el(isGrave ? "h1.verdict.bad" : "h1.verdict.warn", `Needs a look: ${troubles.join(", ")}`);
  }
  if (findings.every((finding) => finding.isKnown)) return el("h1.verdict.good", "Nothing is wrong now");
  return el("h1.verdict", "Nothing found so far, but not every check has an answer");
}
