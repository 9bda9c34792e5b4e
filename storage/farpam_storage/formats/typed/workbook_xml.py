"""Looks up in a workbook's XML what the library that reads its cells leaves out."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from string import ascii_uppercase
from typing import NamedTuple
from xml.etree import ElementTree

from farpam_core.messages import Message
from farpam_storage.formats.batch import FileError

RECALCULATE = Message("open the workbook in a spreadsheet program and save it")
_ROOT = re.compile(rb"<(?P<prefix>\w+:|)worksheet\b")
#: A formula that nothing follows in its cell but an empty value. `x` is the prefix of the namespace.
_BARE_FORMULA = rb"<%(x)bf\b[^<]*+(?:</%(x)bf>)?\s*+(?:<%(x)bv\s*/>|<%(x)bv></%(x)bv>)?\s*+</%(x)bc>"
_REFERENCE = re.compile(rb"""\sr=["'](?P<letters>[A-Z]+)(?P<line>[0-9]+)""")
_TEXT_RESULT = re.compile(rb"""\st=["']str["']""")


class CellAddress(NamedTuple):
    line: int  #: from 1
    column: int  #: from 0


class WorkbookXml:
    """The XML files within a workbook."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Programs differ in the case and the slashes of these paths.
        self._names = {name.replace("\\", "/").casefold(): name for name in archive.namelist()}
        self._workbook = self._tree("xl/workbook.xml")

    @property
    def counts_from_1904(self) -> bool:
        """Whether serial dates count from 1904, and not from 1900."""
        return any(each.get("date1904") in ("1", "true") for each in self._workbook.iterfind("{*}workbookPr"))

    def bare_formulas(self, sheet: str) -> Iterator[CellAddress]:
        """The formulas that no program has worked out yet. The library gives them as empty cells."""
        xml = self._read(self._path_of(sheet))
        root = _ROOT.search(xml)
        if root is None:
            return
        for formula in re.finditer(_BARE_FORMULA % {b"x": root["prefix"]}, xml):
            cell = xml[xml.rfind(b"<", 0, formula.start()) : formula.end()]
            start_tag = cell.partition(b">")[0]
            gives_empty_text = _TEXT_RESULT.search(start_tag) and b"<%bv" % root["prefix"] in cell
            if gives_empty_text:
                continue
            reference = _REFERENCE.search(start_tag)
            if reference is None:
                raise FileError(
                    "the sheet {sheet!r} has formulas with no stored value", RECALCULATE, sheet=sheet
                )
            yield CellAddress(int(reference["line"]), _column_index(reference["letters"].decode()))

    def _path_of(self, sheet: str) -> str:
        """The file that holds a sheet, or "" if there is none."""
        targets = {
            link.get("Id"): link.get("Target", "") for link in self._tree("xl/_rels/workbook.xml.rels")
        }
        for element in self._workbook.iterfind("{*}sheets/{*}sheet"):
            for key, value in element.items():
                if element.get("name") == sheet and key.endswith("}id"):
                    path = posixpath.join("/xl", targets.get(value, ""))
                    return posixpath.normpath(path).lstrip("/")
        return ""

    def _tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._read(path) or b"<none/>")

    def _read(self, path: str) -> bytes:
        name = self._names.get(path.casefold())
        return self._archive.read(name) if name else b""


def _column_index(letters: str) -> int:
    """0 for A, and 26 for AA."""
    number = 0
    for letter in letters:
        number = number * len(ascii_uppercase) + ascii_uppercase.index(letter) + 1
    return number - 1
