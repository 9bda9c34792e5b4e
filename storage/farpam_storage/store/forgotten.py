"""Keeps the entities that were forgotten out of the store, which has only keyed hashes of their names.

A name can come back as an entity, in the text of a rejected row, in a file's path or in a column's name.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import PurePosixPath

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Texts
from farpam_core.errors import FarpamError
from farpam_storage.formats.batch import Reject
from farpam_storage.formats.cells import canonical
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.names import FileName
from farpam_storage.formats.rows.columns import numbered_repeats
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.sources import Source
from farpam_storage.store.mentions import MASK, Mentions
from farpam_storage.store.reader import Reader

#: The table `forgotten` has two kinds of hash: of a name's words, for mentions.py, and of the name just as
#: it is spelled. The latter has this `n_words`.
WHOLE_NAME = 0

#: A piece of a row's text that may be a cell, whatever the format and however broken the row is.
_CELL = re.compile(r"""[^,;\t|"\n]+""")
#: A cell of this length that is a forgotten name is no coincidence, even in another column than the entity's.
_LONG_NAME = 8
#: How the reason starts for a row whose quoted cell has no end. Stored rejects have only this text to tell
#: them by, so it is part of the format.
_UNCLOSED = "the row has a quote that is never closed"
#: So many lines that give no reject may lie between two lines of one cell, as between its paragraphs.
_MOST_BLANK_LINES = 3


class Forgotten:
    """The hashes as they are stored now. It must be made anew when another entity is forgotten."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        names = reader.query("SELECT digest FROM forgotten WHERE n_words = ?", [WHOLE_NAME])
        self._name_hashes = {digest for (digest,) in names}
        words = reader.query("SELECT digest, n_words FROM forgotten WHERE n_words != ?", [WHOLE_NAME])
        self._mentions = Mentions(words, reader.digest)
        self._masked_headers: dict[tuple[str, ...], tuple[str, ...]] = {}

    def includes(self, entity: str) -> bool:
        """Whether the entity is forgotten.

        One that is named after a file is stored as the file spells it, so its usual spelling counts too.
        """
        if self._reader.digest(entity) in self._name_hashes:
            return True
        usual = canonical(entity)
        return usual != entity and self._reader.digest(usual) in self._name_hashes

    def among(self, entities: Texts) -> Bools:
        """For each row, whether its entity is forgotten."""
        if not self._name_hashes:
            return np.zeros(len(entities.codes), bool)
        is_forgotten = np.array([self.includes(name) for name in entities.names], bool)
        return is_forgotten[entities.codes]

    # Rejects.

    def keepable(self, rejects: Sequence[Reject], file: str) -> list[Reject]:
        """Those of a file's rejects that may be stored."""
        if not self._name_hashes:
            return list(rejects)
        return list(compress(rejects, ~self.among_rejects(rejects, file)))

    def among_rejects(self, rejects: Sequence[Reject], file: str) -> Bools:
        """Which of a file's rejects, in the order in which they came, are a forgotten entity's."""
        named_by_file = self._entities_named_by(file)
        is_in_path = self.masked(file) != file

        def is_theirs(reject: Reject, is_in_their_cell: bool) -> bool:
            # The first known name decides. In a row without an entity, any mention is then enough.
            for name in _possible_entities(reject, named_by_file):
                if self._is_stored(name):
                    return False
                if self.includes(name) or self._mentions.is_whole(name):
                    return True
            if is_in_their_cell:
                return True
            if reject.entity is not None:
                return False
            return is_in_path or self._mentions.is_in(reject.text)

        verdicts = []
        open_cell_lines = range(0)  # where a quoted cell that one of their rows left open may go on
        for reject in rejects:
            is_in_their_cell = reject.line in open_cell_lines
            verdict = is_theirs(reject, is_in_their_cell)
            verdicts.append(verdict)
            if verdict and _leaves_cell_open(reject, is_in_their_cell):
                next_line = reject.line + 1
                open_cell_lines = range(next_line, next_line + _MOST_BLANK_LINES + 1)
            else:
                open_cell_lines = range(0)
        return np.array(verdicts, bool)

    # What is remembered of files.

    def masked(self, text: str) -> str:
        """A file's path, or the reason why it is not read, with MASK in place of any forgotten name."""
        if not self._name_hashes or not text:
            return text
        if any(self.includes(entity) for entity in self._entities_named_by(text)):
            return MASK
        folder, slash, name = text.rpartition("/")
        if self._is_stored(FileName.parse(name).stem):  # pump-1-b.csv does not mention pump-1
            return self._mentions.masked(folder) + slash + name
        return self._mentions.masked(text)

    def masked_cursor(self, packed: bytes | None) -> bytes | None:
        """A packed cursor in whose header the columns that mention a forgotten entity have no names."""
        if not self._name_hashes or packed is None:
            return packed
        cursor = Cursor.unpack(packed)
        if cursor.header not in self._masked_headers:
            self._masked_headers[cursor.header] = self._masked_header(cursor.header)
        header = self._masked_headers[cursor.header]
        if header == cursor.header:
            return packed
        return replace(cursor, header=header).pack()

    def _masked_header(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """A column that a source reads keeps its name, since other entities' rows depend on that."""
        names = numbered_repeats(header)
        unwanted = {name for name in names if self._mentions.is_in(name) or self.includes(name)}
        for source_name, read_options in self._reader.query("SELECT name, reading FROM sources"):
            with suppress(FarpamError):  # the header is not one of this source's
                source = Source.from_stored(source_name, read_options)
                unwanted -= set(ReadContext(source.read, source.signals.changes).plan(names).used)
        return tuple("" if name in unwanted else written for name, written in zip(names, header, strict=True))

    def _entities_named_by(self, file: str) -> list[str]:
        """The file's stem and its folder, as far as any source takes its entities from these."""
        names = {"@file": FileName.parse(file).stem, "@folder": PurePosixPath(file).parent.name}
        is_used = "SELECT 1 FROM sources WHERE instr(json_extract(reading, '$.entity'), ?)"
        return [name for constant, name in names.items() if self._reader.value(is_used, [constant])]

    def _is_stored(self, entity: str) -> bool:
        """Whether the entity has events or readings, and so is not forgotten."""
        query = """SELECT EXISTS (SELECT 1 FROM entities WHERE name = ?1)
            OR EXISTS (SELECT 1 FROM reading_series WHERE entity = ?1)"""
        return bool(self._reader.value(query, [entity]))


def _leaves_cell_open(reject: Reject, starts_in_cell: bool) -> bool:
    """Whether a quoted cell goes on after this line. Each further line of it is a reject of its own."""
    if reject.reason.startswith(_UNCLOSED):
        return True
    has_closing_quote = reject.text.count('"') % 2 == 1
    return starts_in_cell and not has_closing_quote


def _possible_entities(reject: Reject, named_by_file: list[str]) -> list[str]:
    """All that may name a rejected row's entity, the likeliest first."""
    cells = [canonical(cell) for cell in _CELL.findall(reject.text)]
    if reject.entity is None:
        numbers_last = sorted(cells, key=str.isdecimal)
        return [*named_by_file, *numbers_last]
    long_cells = [cell for cell in cells if len(cell) >= _LONG_NAME]  # the cells may be out of order
    return [reject.entity, *long_cells]
