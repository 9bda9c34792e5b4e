"""Finds a time zone in the name of a column, or in the row of units under it."""

import re
from datetime import timedelta, timezone

from farpam_core.errors import OptionError
from farpam_core.options.values import zone_name
from farpam_storage.formats.rows.column_names import words_of

_ZONE = re.compile(
    r"(?<![A-Z])(?:UTC|GMT)(?: ?[-+][0-9][0-9:.]*)?(?![A-Za-z])"  # TimeUTC, GMT-05:00
    r"|(?<![a-z])(?:utc|gmt)(?:[-+][0-9][0-9:.]*)?(?![a-z])"  # time_utc
    r"|(?<=[(\[ ])[-+][0-9]{2}:?[0-9]{2}\b"  # Time (+01:00)
    r"|\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[\w/-]+"
)
#: Windows' Performance Monitor writes the minutes by which UTC was ahead when the file was begun.
_BIAS = re.compile(r"\(PDH-.*\)\((-?[0-9]{1,3})\)")
#: These do not say whether the clocks change in summer, and some are used in several parts of the world.
_ABBREVIATION = re.compile(r"UTC|GMT|[CEW]ES?T|MES?Z|(?:[CEMP]|A[CEKW]|NZ)[DS]T|[BHIJK]ST|MSK")
#: Abbreviations that count only in capitals.
_ALSO_WORDS = ("est", "ist", "west", "wet")


def is_zone(cell: str) -> bool:
    """Whether a cell is only a zone or its abbreviation, as `UTC`, `(GMT-05:00)` and `[CET]` are."""
    bare = cell.strip("[]()")
    return bool(_ZONE.fullmatch(bare) or _ABBREVIATION.fullmatch(bare))


def zone_in(name: str) -> str | None:
    """The offset or the place in a column's name, as `timezone` would have it."""
    found = _ZONE.search(name.replace("\N{MINUS SIGN}", "-"))
    if found is None:
        return None
    zone = found[0]
    is_place = "/" in zone
    if not is_place:
        zone = zone.upper().replace("GMT", "UTC")
    try:
        return zone_name(zone)
    except OptionError:
        return None


def performance_monitor_zone(name: str) -> str | None:
    """The offset in the name that Windows' Performance Monitor gives to its column of times."""
    bias = _BIAS.search(name)
    if bias is None:
        return None
    return str(timezone(-timedelta(minutes=int(bias[1]))))


def has_abbreviation(name: str) -> bool:
    """Whether a column's name says that its times are local, as `Time (CET)` does."""
    words = [word for word in words_of(name) if word.isupper() or word.lower() not in _ALSO_WORDS]
    return any(_ABBREVIATION.fullmatch(word.upper()) for word in words)
