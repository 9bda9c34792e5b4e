// What is said in place of an answer, and below one.

import { button } from "./controls.js";
import { el, message, prose } from "./dom.js";
import { asSentence, visible } from "./format.js";
import { isStoreEmpty, state } from "./state.js";

export const RELOAD = "A change to the configuration needs a reload: `systemctl reload farpam`, or SIGHUP.";

export const nothingFound = () =>
  message("Nothing matches", 'Try fewer letters. "Quotes" ask for a whole name, and -> for an order.');

export function noData() {
  const { inbox } = state.status;
  const toInbox = inbox ? ["Put files into ", el("code", visible(inbox)), ", or post"] : "Post";
  return message("Nothing is stored yet", null, el("p", toInbox, " rows to ", el("code", "/v1/events"), "."));
}

export function failure(error, retry) {
  if (error.kind === "offline")
    return message("The daemon does not answer", "This will fill in when it is back.");
  if (error.kind === "overloaded") return message("The daemon is busy", "This will be asked again shortly.");
  if (isStoreEmpty()) return noData();
  if (error.kind === "no_snapshot") return message("No patterns yet", "They appear when the job has mined.");
  const cause = asSentence(error.message);
  return message(
    "This cannot be shown",
    error.kind === "limit" ? `${cause} ${RELOAD}` : cause,
    button("Try again", retry),
  );
}

const isWarning = (note) => note.startsWith("Warning: ");

/** The sentences that come with an answer: "all" of them, the "warnings" or "none". */
export function notes(sentences, which) {
  const shown = sentences.filter((note) => which === "all" || (which === "warnings" && isWarning(note)));
  if (!shown.length) return null;
  return el(
    "div.notes",
    shown.map((note) => el(isWarning(note) ? "p.warning" : "p", prose(note))),
  );
}
