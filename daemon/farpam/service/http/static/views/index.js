// The views, in the order of their tabs.
//
// `make()` gives a view's `node` and `panels`, and perhaps `onplace()` and `onpause()`. `uses` is what it takes
// from the bar above it. One that is `under` another has no tab of its own.

import { alarmsView } from "./alarms.js";
import { alertsView } from "./alerts.js";
import { anomaliesView } from "./anomalies.js";
import { entitiesView } from "./entities.js";
import { entityView } from "./entity.js";
import { leadsView } from "./leads.js";
import { overviewView } from "./overview.js";
import { patternsView } from "./patterns.js";
import { predictionsView } from "./predictions.js";
import { rejectsView } from "./rejects.js";

const ALL = ["job", "sources", "range"];

export const VIEWS = {
  overview: { title: "Overview", make: overviewView, uses: [] },
  alerts: { title: "Alerts", make: alertsView, uses: ["range"] },
  anomalies: { title: "Anomalies", make: anomaliesView, uses: ALL },
  predictions: { title: "Predictions", make: predictionsView, uses: ["job", "sources"] },
  entities: { title: "Entities", make: entitiesView, uses: ["sources", "range"] },
  entity: { title: "Entity", make: entityView, uses: ["sources", "range"], under: "entities" },
  patterns: { title: "Patterns", make: patternsView, uses: ALL },
  leads: { title: "What leads to what", make: leadsView, uses: ALL },
  alarms: { title: "Alarm health", make: alarmsView, uses: ALL },
  rejects: { title: "Rejects", make: rejectsView, uses: [] },
};
