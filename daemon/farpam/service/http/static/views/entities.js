// The entities, and when each was last heard.

import { noData, nothingFound } from "../advice.js";
import { searchBox } from "../controls.js";
import { message, tag } from "../dom.js";
import { counted, duration, moment, number } from "../format.js";
import { entityLink } from "../names.js";
import { Pager } from "../pager.js";
import { Panel } from "../panel.js";
import { place } from "../place.js";
import { chosenSources, range } from "../scope.js";
import { isStoreEmpty } from "../state.js";
import { table } from "../table.js";

/** For a row of an entity, or of a source. */
export const HEARD_COLUMNS = [
  { title: "Last heard", kind: "time", cell: (row) => row.last != null && moment(row.last) },
  {
    title: "Silent after",
    kind: "number",
    hint: "By its own rhythm: three times its longer gaps",
    cell: (row) => row.allowed != null && duration(row.allowed),
  },
];
const COLUMNS = [
  {
    title: "Entity",
    kind: "wide",
    cell: (row) => [entityLink(row.entity), row.silent && [" ", tag("silent", "warn")]],
  },
  { title: "Events", kind: "number", cell: (row) => number(row.events) },
  ...HEARD_COLUMNS,
];

export function entitiesView() {
  const panel = new Panel("Entities", {
    tools: [searchBox("Search entities")],
    pager: new Pager(50),
    question: () => ({ route: "entities", sources: chosenSources(), ...range(), search: place().search }),
    render({ matching, entities }) {
      if (isStoreEmpty()) return noData();
      if (!matching) return place().search ? nothingFound() : message("No entity has data in this range");
      panel.note.textContent = `${counted(matching, "entity", "entities")}, the silent first`;
      return table(COLUMNS, entities);
    },
  });
  return { node: panel.node, panels: [panel] };
}
