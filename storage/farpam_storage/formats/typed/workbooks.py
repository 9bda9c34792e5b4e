"""Excel workbooks. The library gives the cells; what it leaves out is looked up in the workbook's XML."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from farpam_storage.formats.batch import REJECT_TEXT, FileError, Reject, UndecidedError
from farpam_storage.formats.cells import SAMPLE_ROWS, spell
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.limits import LARGEST_DOCUMENT, largest_unpacked_size
from farpam_storage.formats.rows.columns import HEADER_LINES, find_header, numbered_repeats
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.rows.local_times import is_zone
from farpam_storage.formats.text.header_names import Columns
from farpam_storage.formats.text.non_rows import MOST_UNIT_ROWS, is_units
from farpam_storage.formats.typed.frames import column_parts, used_names

#: Days from the start of the usual serial dates to 1904-01-01, from which some workbooks count.
_DAYS_TO_1904 = 1462
_SERIAL_DATE = re.compile(r"[1-9][0-9]*(\.[0-9]+)?")
_ROOT = re.compile(rb"<(\w+:|)worksheet\b")
#: A formula that nothing follows in its cell but an empty value. `x` is the prefix of the namespace.
_BARE_FORMULA = rb"<%(x)bf\b[^<]*+(?:</%(x)bf>)?\s*+(?:<%(x)bv\s*/>|<%(x)bv></%(x)bv>)?\s*+</%(x)bc>"
_REFERENCE = re.compile(rb"""\sr=["']([A-Z]+)([0-9]+)""")
_TEXT_RESULT = re.compile(rb"""\st=["']str["']""")
_RECALCULATE = "open the workbook in a spreadsheet program and save it"


def workbook_parts(file: BinaryIO, job: Job) -> Iterator[InputPart]:
    """The rows of the one sheet that has the columns."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(archive)
            file.seek(0)
            if found := _find_sheet(CalamineWorkbook.from_filelike(file), job):
                yield from _sheet_parts(*found, _Package(archive), job)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        NotImplementedError,
    ) as error:
        if "Cell limit" in str(error):  # the library refuses to make room for the farthest cell
            raise MemoryError from None
        raise FileError(f"the workbook is damaged or cut short ({str(error)!r})") from None


def _check_size(archive: zipfile.ZipFile) -> None:
    packed = sum(each.compress_size for each in archive.infolist())
    unpacked = sum(each.file_size for each in archive.infolist())
    if unpacked > min(LARGEST_DOCUMENT, largest_unpacked_size(packed)):
        raise FileError(f"the workbook unpacks to {unpacked:,} bytes, which is too much: save it as CSV")


def _find_sheet(workbook: CalamineWorkbook, job: Job) -> tuple[CalamineSheet, int, Sequence[str]] | None:
    """The sheet that has the columns, the line of its header, and the names there. None if all are empty."""
    wanted = job.options.sheet
    if wanted is not None and wanted not in workbook.sheet_names:
        listed = ", ".join(map(repr, workbook.sheet_names))
        raise FileError(f"no sheet is named {wanted!r}: correct `sheet`. The sheets are {listed}")
    found = []
    errors = []
    for name in workbook.sheet_names if wanted is None else [wanted]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        heads = [
            [spell(cell).strip() for cell in row] for row in islice(_rows(sheet, job.options), HEADER_LINES)
        ]
        try:
            if any(map(any, heads)):
                number = find_header(heads, job.options, job.changes)
                found.append((sheet, number + 1, numbered_repeats(heads[number])))
        except UndecidedError as error:
            errors.append(error)
    if len(found) > 1:
        listed = " and ".join(repr(sheet.name) for sheet, _, _ in found)
        raise FileError(f"the sheets {listed} all have the columns: choose with `sheet`")
    if errors and not found:
        raise errors[0]
    return found[0] if found else None


def _rows(sheet: CalamineSheet, options: ReadOptions) -> Iterator[list[Any]]:
    """The rows from line 1 on, each from the first column that has a cell. Those skipped have no cells."""
    rows = sheet.iter_rows() if sheet.start else iter(())
    if options.skip_lines:
        return ([] if options.skips(line) else row for line, row in enumerate(rows, 1))
    return rows


def _sheet_parts(
    sheet: CalamineSheet, header_line: int, header: Sequence[str], package: "_Package", job: Job
) -> Iterator[InputPart]:
    places = {name: header.index(name) for name in used_names(header, job)}
    first_column = sheet.start[1] if sheet.start else 0
    names = {first_column + place: name for name, place in places.items()}
    formulas = {
        line: names[column]
        for line, column in package.bare_formulas(sheet.name)
        if line > header_line and column in names and not job.options.skips(line)
    }
    rows = {
        line: row
        for line, row in islice(enumerate(_rows(sheet, job.options), 1), header_line, None)
        if row.count("") < len(row)
    }
    _drop_captions(rows, header, job)
    rejects = []
    for line, name in formulas.items():
        row = rows.pop(line, None)
        text = ",".join(spell(row[place]) for place in places.values()) if row else ""
        reason = f"{name!r} holds a formula with no stored value: {_RECALCULATE}"
        rejects.append(Reject(line, text[:REJECT_TEXT], reason))
    columns = {name: [row[place] for row in rows.values()] for name, place in places.items()}
    if package.counts_from_1904 and job.options.time_format == "excel":
        plan = job.plan(header)
        for name in columns.keys() & chain(*plan.time, *plan.end, plan.date, plan.earliest, plan.latest):
            columns[name] = [_from_1904(cell, job.options.missing) for cell in columns[name]]
    if rejects:
        yield InputPart(None, rejects)
    first_rows = list(islice(rows.values(), SAMPLE_ROWS))
    sample = {name: [row[place] for row in first_rows] for place, name in enumerate(header) if name}
    yield from column_parts(columns, list(rows), lambda: sample)


def _drop_captions(rows: dict[int, list[Any]], header: Sequence[str], job: Job) -> None:
    """Takes out the header where it is repeated, and rows of units. A header of other columns is refused."""
    columns = Columns(job, header)
    if columns.time < 0:
        return
    time_name = header[columns.time]
    n_units = 0
    for line, row in list(rows.items()):
        if n_units == MOST_UNIT_ROWS and time_name not in row:
            continue
        cells = [spell(cell).strip() for cell in row]
        time = cells[columns.time]
        if numbered_repeats(cells) == tuple(header):
            del rows[line]
            n_units = 0
        elif n_units < MOST_UNIT_ROWS and is_units(cells, columns, n_units > 0) and not is_zone(time):
            del rows[line]
            n_units += 1
        elif time and time_name in cells and _are_names(cells):
            raise FileError(
                f"line {line} is a new header with other columns: put each table on a sheet of its own, "
                "or leave out the lines of all but one with `skip_lines`"
            )
        else:
            n_units = MOST_UNIT_ROWS


def _are_names(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) > 1 and not any(cell[0].isdigit() for cell in filled)


def _from_1904(cell: Any, missing: Sequence[str]) -> Any:
    """A serial date as the usual workbooks count it. Cells that are formatted as dates are right already."""
    text = spell(cell).strip()
    if _SERIAL_DATE.fullmatch(text) and text not in missing:
        return float(text) + _DAYS_TO_1904
    return cell


class _Package:
    """The XML files within a workbook."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").casefold(): name for name in archive.namelist()}
        self._workbook = self._tree("xl/workbook.xml")

    @property
    def counts_from_1904(self) -> bool:
        return any(each.get("date1904") in ("1", "true") for each in self._workbook.iterfind("{*}workbookPr"))

    def bare_formulas(self, sheet: str) -> Iterator[tuple[int, int]]:
        """The line, from 1, and column, from 0, of each formula that no program has worked out yet."""
        xml = self._read(self._path_of(sheet))
        if not (root := _ROOT.search(xml)):
            return
        for formula in re.finditer(_BARE_FORMULA % {b"x": root[1]}, xml):
            cell = xml[xml.rfind(b"<", 0, formula.start()) : formula.end()]
            start_tag = cell.partition(b">")[0]
            if _TEXT_RESULT.search(start_tag) and b"<%bv" % root[1] in cell:  # its value is the empty text
                continue
            if not (reference := _REFERENCE.search(start_tag)):
                raise FileError(f"the sheet {sheet!r} has formulas with no stored value: {_RECALCULATE}")
            yield int(reference[2]), _column_number(reference[1])

    def _path_of(self, sheet: str) -> str:
        links = {each.get("Id"): each.get("Target", "") for each in self._tree("xl/_rels/workbook.xml.rels")}
        for element in self._workbook.iterfind("{*}sheets/{*}sheet"):
            for key, value in element.items():
                if element.get("name") == sheet and key.endswith("}id"):
                    return posixpath.normpath(posixpath.join("/xl", links.get(value, ""))).lstrip("/")
        return ""

    def _tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._read(path) or b"<none/>")

    def _read(self, path: str) -> bytes:
        name = self._names.get(path.casefold())
        return self._archive.read(name) if name else b""


def _column_number(letters: bytes) -> int:
    """0 for A, and 26 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1
