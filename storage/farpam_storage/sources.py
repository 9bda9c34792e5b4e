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
#: Stands for a `*` of one glob when another is tried on it. It is longer than any name, so only `*` matches.
_ANY_TEXT = "\0" * 256


@dataclass(frozen=True)
class Source:
    """A `[sources.NAME]` table of the configuration."""

    name: str = "default"
    files: tuple[str, ...] = ("*",)  #: globs, as `globs_for` matches them
    read: ReadOptions = field(default_factory=ReadOptions)
    signals: SignalOptions = field(default_factory=SignalOptions)
    takes_leftovers: bool = False  #: it gives no `files`, so it takes no file that an earlier source takes

    def globs_for(self, path: str) -> list[str]:
        """Those of its globs that match the path.

        A glob may leave out leading folders, so `a/*.csv` matches `x/a/b.csv`, and `*` also matches slashes.
        It may also be a plain name with brackets in it. A rotated file goes with the name that it had before.
        """
        return [glob for glob in self.files if _matches(glob, path) or _matches(glob, unrotated(path))]

    def format_of(self, path: str) -> str | None:
        """The format that it reads this file in. None if the name is not that of a data file."""
        return self.read.input_format or FileName.parse(path).format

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


def sources_of(sources: Iterable[Source], path: str) -> list[Source]:
    """The sources that a file feeds: the first that matches, and later ones with the same glob or a narrower.

    So a later source with a wider glob, or one that only overlaps, gets just the files that are left.
    """
    matching = [source for source in sources if source.globs_for(path)]
    if len(matching) < 2:
        return matching
    first, *later = matching
    return [first, *(source for source in later if _shares(first, source, path))]


def _shares(first: Source, later: Source, path: str) -> bool:
    if later.takes_leftovers:
        return False
    return any(_covers(wide, narrow) for wide in first.globs_for(path) for narrow in later.globs_for(path))


def _covers(wide: str, narrow: str) -> bool:
    """Whether the first glob matches all that the second does."""
    example = _pattern(narrow).replace("*", _ANY_TEXT)
    return _pattern(wide) == _pattern(narrow) or _matches(wide, example)


def _matches(glob: str, path: str) -> bool:
    rooted = f"/{path}"
    return fnmatchcase(rooted, _pattern(glob)) or rooted.endswith(f"/{glob}")


def _pattern(glob: str) -> str:
    """As `fnmatchcase` takes it, for a path that starts with a slash."""
    return f"*/{glob.replace('**/', '*')}"
