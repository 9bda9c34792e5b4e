"""Sources: which files are read in which way. Imports nothing heavy."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any

from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.names import FileName
from farpam_storage.formats.options import ReadOptions

#: Without one of these a file is either clear or held, so giving it changes nothing that was imported.
_SETTLING = ("day_first", "month_first", "year_first", "repeated_hour", "decimal", "sheet")
#: What the stored options of a source mean where they leave one of these out. It is part of the format.
_IMPLIED: dict[str, Any] = {"changes": [], "timezone": "UTC", "encoding": "utf-8", "skip_bad_rows": True}


@dataclass(frozen=True)
class Source:
    name: str = "default"
    files: tuple[str, ...] = ("*",)  #: globs, as `source_of` matches them
    read: ReadOptions = field(default_factory=ReadOptions)
    signals: SignalOptions = field(default_factory=SignalOptions)

    @cached_property
    def reading(self) -> str:
        """The options that decide what a row gives, as JSON. The store keeps it with what was read."""
        values = self.read.stored() | {"changes": list(self.signals.changes)}
        written = {name: value for name, value in values.items() if value != _IMPLIED.get(name)}
        return json.dumps(written, sort_keys=True)

    @cached_property
    def reading_crc(self) -> int:
        return zlib.crc32(self.reading.encode())

    def only_settles(self, reading: str) -> bool:
        """Whether this differs from an earlier reading only by deciding what that left open."""
        old: dict[str, object] = json.loads(reading)
        new = json.loads(self.reading)
        return old == {name: value for name, value in new.items() if name in old or name not in _SETTLING}

    @classmethod
    def from_reading(cls, name: str, reading: str) -> "Source":
        values = _IMPLIED | json.loads(reading)
        signals = SignalOptions.parse({"changes": values.pop("changes")})
        return cls(name, (), ReadOptions.from_stored(values), signals)


@lru_cache(256)
def unrotated(path: str) -> str:
    """`logs/a.csv` for `logs/a.csv.1.gz`."""
    folder, slash, name = path.rpartition("/")
    parsed = FileName.parse(name)
    if parsed.format is None or not name.startswith(parsed.stem):
        return path
    end = len(parsed.stem) + 1
    while end < len(name) and name[end].isalpha():
        end += 1
    return folder + slash + name[:end]


def source_of(sources: Iterable[Source], path: str) -> Source | None:
    """The first source with a glob for the path or for its end from any folder on. `*` also matches slashes.

    A rotated file goes with the name that it had before.
    """
    forms = {f"/{path}", f"/{unrotated(path)}"}
    for source in sources:
        for glob in source.files:
            pattern = f"*/{glob.replace('**/', '*')}"
            if any(fnmatchcase(form, pattern) or form.endswith(f"/{glob}") for form in forms):
                return source
    return None
