// The near-copies that a row of a list stands for.

import { button } from "../controls.js";
import { el } from "../dom.js";
import { number } from "../format.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { addressWith, go, place } from "../place.js";

/**
 * Opens them. The address has the row's `key`, since its number changes with the data. Null if there are
 * none.
 */
export function similarLink(row, key) {
  if (!(row.stands_for > 1)) return null;
  return el(
    "a",
    { href: addressWith({ similar: key, similar_page: null }) },
    `${number(row.stands_for - 1)} similar`,
  );
}

/**
 * `list` is the panel whose row is opened. Its answer has the question that it was `asked`, and
 * `keysOf(answer)` gives the keys of its rows. Update it when it has a new answer.
 */
export function similarPanel(list, keysOf, render) {
  let opened = null;
  const panel = new Panel("Similar", {
    notes: "none",
    tools: [button("Close", () => go({ similar: null, similar_page: null }))],
    pager: new Pager(10, "similar_page"),
    question() {
      const row = list.answer ? keysOf(list.answer).indexOf(place().similar) : -1;
      return row < 0 ? null : { ...list.answer.asked, unfold: list.answer.offset + row + 1 };
    },
    render(answer) {
      panel.note.textContent = "The row, and the near-copies that are folded into it";
      return render(answer);
    },
    onanswer() {
      if (place().similar !== opened) panel.node.scrollIntoView({ block: "nearest" });
      opened = place().similar;
    },
  });
  return panel;
}
