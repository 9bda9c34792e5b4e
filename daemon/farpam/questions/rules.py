"""The answer of `rules`."""

from dataclasses import dataclass
from typing import Any

from farpam.table.listing import Listing, Report, Row, limits_for, plain_durations, spelled
from farpam_core.analysis.rules.find import Explanation, explain
from farpam_core.data.events import Events
from farpam_core.messages import counted
from farpam_core.options.prediction import RuleOptions


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Listing):
    """Telling rules first, then by the confidence that their evidence vouches for."""

    key = "rules"

    found: Explanation
    options: RuleOptions

    def __len__(self) -> int:
        return len(self.found.rules)

    @property
    def has_dated_leads(self) -> bool:
        return self.found.records.events.dated and self.options.clock == "time"

    def about(self) -> Row:
        return {
            "records": len(self.found.records),
            "events": self.found.records.n_events,
            "min_followed": self.found.min_followed,
            "min_count": self.found.min_count,
            "min_confidence": self.found.min_confidence,
            "max_length": self.found.rules.max_length,
            "telling": int(self.found.rules.is_telling.sum()),
            "options": self.options.non_default(),
        }

    def columns(self, rows: slice) -> dict[str, list[Any]]:
        rules = self.found.rules.take(rows)
        return {
            "if": spelled(rules.labels, rules.condition),
            "then": list(map(rules.labels.__getitem__, rules.then.tolist())),
            "count": rules.count.tolist(),
            "occurrences": rules.occurrences.tolist(),
            "followed": rules.followed.tolist(),
            "confidence": rules.confidence.tolist(),
            "lift": rules.lift.tolist(),
            "lead": plain_durations(rules.lead),
            "telling": rules.is_telling.tolist(),
        }

    def notes(self) -> list[str]:
        found, options, about = self.found, self.options, self.about()
        limits = [f"came true at least {counted(found.min_followed, 'time')}"] * (found.min_followed > 1)
        limits += [f"count at least {found.min_count:,}"] * (found.min_count > 1)
        limits += [f"confidence at least {found.min_confidence:.0%}"] * (found.min_confidence > 0)
        limits += [f"length up to {found.rules.max_length}"]
        whole = counted(len(found.records), "onset" if options.target else "record")
        notes = [f"{counted(len(self), 'rule')} in {whole}: {', '.join(limits)}."]
        if len(self):
            notes.append(
                f"Telling, or clearly better than chance and than their parts: {about['telling']:,}."
            )
        else:
            reach = "`lookback`" if options.target else "`window`"
            notes.append(f"Try a lower min_followed or min_confidence, or a longer {reach}.")
        if not (options.window or options.max_gap or options.target):
            notes.append("Without a `window`, a label follows if it comes at any later time in the record.")
        if options.then and not options.target:
            notes.append(
                "`then` counts a fault's repeats too, so symptoms show up: `before` counts only its onsets."
            )
        return notes


def find_rules(
    events: Events, options: RuleOptions, deadline: float | None = None, progress: Report = None
) -> Rules:
    return Rules(explain(events, options, limits_for(options, deadline, progress)), options)
