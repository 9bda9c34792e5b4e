"""Step 4: recipes spell out what they left to the defaults, and a series notes the time that holes take."""

import json
import sqlite3


def find_holes(connection: sqlite3.Connection) -> None:
    connection.execute("ALTER TABLE reading_series ADD COLUMN uncovered INTEGER NOT NULL DEFAULT 0")
    query = "SELECT id, recipe, learned_by, is_final FROM reading_series"
    for number, recipe, learned_by, is_final in connection.execute(query).fetchall():
        if _has_max_hole(recipe):
            # The earlier release gave no events at the ends of holes, so the series is derived anew.
            connection.execute(
                "UPDATE reading_series SET is_current = 0, is_settled = 0 WHERE id = ?", [number]
            )
        if learned_by is not None:
            learned_by = _spelled_out(learned_by, is_final and not _has_max_hole(learned_by))
        connection.execute(
            "UPDATE reading_series SET recipe = ?, learned_by = ? WHERE id = ?",
            [_spelled_out(recipe), learned_by, number],
        )


def _has_max_hole(recipe: str) -> bool:
    return "max_hole" in json.loads(recipe)["options"]


def _spelled_out(recipe: str, keeps_levels: bool = False) -> str:
    """The recipe with the options that it left to the defaults of its release.

    With `keeps_levels`, it is marked so that the new default of `max_hole` does not relearn its levels.
    """
    parts = json.loads(recipe)
    parts["options"] = {"interpolate": "linear", "max_hole": "none"} | parts["options"]
    if keeps_levels:
        parts["bridged_by_default"] = True
    return json.dumps(parts, sort_keys=True)
