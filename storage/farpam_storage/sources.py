"""Sources: which files are parsed with which options. Imports nothing heavy."""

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

#: Options that resolve an ambiguity. Without one of them a file is either unambiguous or held, so adding it
#: changes nothing that was imported.
_DISAMBIGUATING = ("day_first", "month_first", "year_first", "repeated_hour", "decimal", "sheet")
#: What the stored options of a source mean where they leave one of these out. It is part of the format.
_IMPLIED: dict[str, Any] = {"changes": [], "timezone": "UTC", "encoding": "utf-8", "skip_bad_rows": True}


@dataclass(frozen=True)
class Source:
    """A `[sources.NAME]` table of the configuration."""

    name: str = "default"
    files: tuple[str, ...] = ("*",)  #: globs, as `source_of` matches them
    read: ReadOptions = field(default_factory=ReadOptions)
    signals: SignalOptions = field(default_factory=SignalOptions)

    @cached_property
    def stored_options(self) -> str:
        """The options that decide what a row gives, as JSON. The store keeps them with what was imported."""
        values = self.read.stored() | {"changes": list(self.signals.changes)}
        written = {name: value for name, value in values.items() if value != _IMPLIED.get(name)}
        return json.dumps(written, sort_keys=True)

    @cached_property
    def options_crc(self) -> int:
        """A checksum of `stored_options`, which is kept for each path of the inbox."""
        return zlib.crc32(self.stored_options.encode())

    def only_disambiguates(self, earlier_options: str) -> bool:
        """Whether these options are the earlier stored ones, plus some that only resolve ambiguities."""
        earlier: dict[str, object] = json.loads(earlier_options)
        current: dict[str, object] = json.loads(self.stored_options)
        for name in _DISAMBIGUATING:
            if name not in earlier:
                current.pop(name, None)
        return current == earlier

    @classmethod
    def from_stored(cls, name: str, stored_options: str) -> "Source":
        """The source as it was when it was imported. It has no globs, since those are not stored."""
        values = _IMPLIED | json.loads(stored_options)
        signals = SignalOptions.parse({"changes": values.pop("changes")})
        return cls(name, files=(), read=ReadOptions.from_stored(values), signals=signals)


@lru_cache(256)
def unrotated(path: str) -> str:
    """The path that a log had before it was rotated: `logs/a.csv` for `logs/a.csv.1.gz`."""
    folder, slash, name = path.rpartition("/")
    parsed = FileName.parse(name)
    if parsed.format is None or not name.startswith(parsed.stem):
        return path
    end_of_extension = len(parsed.stem) + len(".")
    while end_of_extension < len(name) and name[end_of_extension].isalpha():
        end_of_extension += 1
    return folder + slash + name[:end_of_extension]


def source_of(sources: Iterable[Source], path: str) -> Source | None:
    """The first source that has a glob for the path.

    A glob may leave out leading folders, so `a/*.csv` matches `x/a/b.csv`, and `*` also matches slashes.
    It may also be a plain name with brackets in it. A rotated file goes with the name that it had before.
    """
    forms = {f"/{path}", f"/{unrotated(path)}"}
    for source in sources:
        for glob in source.files:
            pattern = f"*/{glob.replace('**/', '*')}"
            if any(fnmatchcase(form, pattern) or form.endswith(f"/{glob}") for form in forms):
                return source
    return None
