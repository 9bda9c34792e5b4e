// The views, in the order of their tabs.
//
// `make()` gives a view's `node` and `panels`, and perhaps `onplace()` and `onpause()`, for Resume too.
// `uses` is what it takes from the bar above it. One that is `under` another has no tab of its own.
// `reportScope()` is for a report that is not of the job's events.

import { alarmsView } from "./alarms.js";
import { alertsView } from "./alerts.js";
import { anomaliesView } from "./anomalies.js";
import { entitiesView } from "./entities.js";
import { entityView, reportScope } from "./entity.js";
import { leadsView } from "./leads.js";
import { overviewView } from "./overview.js";
import { patternsView } from "./patterns.js";
import { predictionsView } from "./predictions.js";
import { rejectsView } from "./rejects.js";

const ALL = ["job", "sources", "range"];

export const VIEWS = {
  overview: { title: "Overview", make: overviewView, uses: [] },
  alerts: { title: "Alerts", make: alertsView, uses: ["range"] },
  anomalies: { title: "Anomalies", make: anomaliesView, uses: ["sources", "range"] },
  predictions: { title: "Predictions", make: predictionsView, uses: ["job", "sources"] },
  entities: { title: "Entities", make: entitiesView, uses: ["sources", "range"] },
  entity: { title: "Entity", make: entityView, uses: ["sources", "range"], under: "entities", reportScope },
  patterns: { title: "Patterns", make: patternsView, uses: ALL },
  leads: { title: "What leads to what", make: leadsView, uses: ALL },
  alarms: { title: "Alarm health", make: alarmsView, uses: ALL },
  rejects: { title: "Rejects", make: rejectsView, uses: [] },
};
