"""Finds the cells of JSON Lines or of a JSON array without making objects. Only plain objects are taken."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, strncmp
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    NEWLINE = 10
    QUOTE = 34
    BACKSLASH = 92
    DEEPEST = 32
    LONGEST_PREFIX = 250  # of a dotted name, as each cell within an object repeats it


cdef struct Cell:
    int32_t row
    int32_t key_end  # in `keys`
    int32_t start
    int32_t end
    int32_t has_escape


# A line or an element that was not taken.
cdef struct Other:
    int32_t line
    int32_t start
    int32_t end
    int32_t may_hold_rows  # else it is surely a bad row


cdef cppclass Scan:
    const uint8_t* data  # ends in a newline and a NUL, which stop every loop
    bint in_array  # so line ends are spaces, and are counted
    int32_t line
    int32_t at
    int32_t row
    bint has_escape  # in the string last read
    bint has_array
    bint may_hold_rows  # the object last left is a batch, or is beyond this kernel, and may not be broken
    string path  # the dotted name of the value being read
    string keys  # the name of each cell, end to end
    vector[Cell] cells


cdef inline bint take(Scan& scan, uint8_t byte) noexcept nogil:
    """Passes spaces, and then the byte if it is there."""
    while scan.data[scan.at] in b" \t" or (scan.in_array and scan.data[scan.at] in b"\r\n"):
        scan.line += scan.data[scan.at] == NEWLINE
        scan.at += 1
    if scan.data[scan.at] != byte:
        return False
    scan.at += 1
    return True


cdef inline bint take_word(Scan& scan, const char* word, int size) noexcept nogil:
    if scan.data[scan.at] != word[0] or strncmp(<const char*>scan.data + scan.at, word, size):
        return False
    scan.at += size
    return True


cdef inline bint take_digits(Scan& scan) noexcept nogil:
    cdef int32_t first = scan.at, at = first
    while <uint8_t>(scan.data[at] - 48) < 10:
        at += 1
    scan.at = at
    return at > first


cdef inline bint read_number(Scan& scan) noexcept nogil:
    scan.at += scan.data[scan.at] == c"-"
    if take_word(scan, b"Infinity", 8):
        return True
    if not (take_word(scan, b"0", 1) or take_digits(scan)):
        return False
    if take_word(scan, b".", 1) and not take_digits(scan):
        return False
    if scan.data[scan.at] | 32 != c"e":
        return True
    scan.at += 1 + (scan.data[scan.at + 1] == c"-" or scan.data[scan.at + 1] == c"+")
    return take_digits(scan)


cdef inline bint read_string(Scan& scan) noexcept nogil:
    """From after the opening quote to after the closing one."""
    cdef const uint8_t* data = scan.data
    cdef int32_t at = scan.at, _
    scan.has_escape = False
    while data[at] != QUOTE:
        if data[at] == NEWLINE or data[at] == 0:
            return False
        if data[at] == BACKSLASH:
            scan.has_escape = True
            at += 1
            if data[at] == c"u":
                for _ in range(4):
                    at += 1
                    if not (<uint8_t>(data[at] - 48) < 10 or <uint8_t>((data[at] | 32) - 97) < 6):
                        return False
            elif data[at] not in b'"\\/bfnrt':
                return False
        at += 1
    scan.at = at + 1
    return True


cdef int read_object(Scan& scan, int depth, bint keeps) except -1 nogil:
    cdef size_t prefix = scan.path.size()
    cdef int32_t start
    if take(scan, c"}"):
        return True
    while take(scan, QUOTE):
        start = scan.at
        if not read_string(scan):
            return False
        scan.path.append(<const char*>scan.data + start, scan.at - 1 - start)
        if not take(scan, c":") or not read_value(scan, depth, keeps):
            return False
        scan.path.resize(prefix)
        if not take(scan, c","):
            return take(scan, c"}")
    return False


cdef int read_array(Scan& scan, int depth) except -1 nogil:
    scan.has_array = True
    if take(scan, c"]"):
        return True
    while read_value(scan, depth, False):
        if not take(scan, c","):
            return take(scan, c"]")
    return False


cdef int read_value(Scan& scan, int depth, bint keeps) except -1 nogil:
    """Notes a cell for it, if it `keeps`: an empty one for null or an array."""
    if depth > DEEPEST:
        scan.may_hold_rows = True
        return False
    if take(scan, c"{"):
        keeps = keeps and scan.path.size() <= LONGEST_PREFIX
        scan.path.push_back(c".")
        return read_object(scan, depth + 1, keeps)
    cdef Cell cell = Cell(scan.row, 0, scan.at, scan.at, False)
    if take(scan, QUOTE):
        if not read_string(scan):
            return False
        cell.start, cell.end, cell.has_escape = cell.start + 1, scan.at - 1, scan.has_escape
        while cell.start < cell.end and scan.data[cell.start] <= 32:
            cell.start += 1
        while cell.start < cell.end and scan.data[cell.end - 1] <= 32:
            cell.end -= 1
    elif take(scan, c"["):
        if not read_array(scan, depth + 1):
            return False
    elif take_word(scan, b"true", 4) or take_word(scan, b"false", 5) or take_word(scan, b"NaN", 3):
        cell.end = scan.at
    elif not take_word(scan, b"null", 4):
        if not read_number(scan):
            return False
        cell.end = scan.at
    if keeps:
        if scan.keys.size() > 1 << 26:  # many cells under one huge key
            scan.may_hold_rows = True
            return False
        scan.keys.append(scan.path)
        cell.key_end = scan.keys.size()
        scan.cells.push_back(cell)
    return True


cdef as_array(const void* items, Py_ssize_t n_items, int width):
    array = np.empty((n_items, width), np.int32)
    cdef int32_t[:, ::1] target = array
    if n_items:
        memcpy(&target[0, 0], items, 4 * width * n_items)
    return array.T


cdef int read_row(Scan& scan, vector[int32_t]& rows) except -1 nogil:
    """Takes an object, noting its line, start and end; or else moves nothing.

    An object that holds nothing but an array may be a batch of rows, so it is not taken.
    """
    cdef int32_t at = scan.at, line = scan.line, start, first_line
    cdef size_t n_cells = scan.cells.size(), n_keys = scan.keys.size()
    scan.has_array = False
    scan.may_hold_rows = False
    scan.path.clear()
    if take(scan, c"{"):
        start, first_line = scan.at - 1, scan.line
        if read_object(scan, 1, True):
            scan.may_hold_rows = scan.has_array and scan.cells.size() == n_cells + 1
            rows.push_back(first_line)
            rows.push_back(start)
            rows.push_back(scan.at)
            if not scan.may_hold_rows and (scan.in_array or take(scan, NEWLINE)):
                scan.row += 1
                return True
    scan.at, scan.line = at, line
    rows.resize(3 * scan.row)
    scan.cells.resize(n_cells)
    scan.keys.resize(n_keys)
    return False


cdef bint is_unusual_space(uint8_t byte) noexcept nogil:
    """Whether a byte may belong to a space that Python strips and this kernel does not."""
    return byte > 127 or byte in b"\v\f\x1c\x1d\x1e\x1f"


cdef Other pass_line(Scan& scan) noexcept nogil:
    """Passes a line that `read_row` has left."""
    cdef Other other = Other(scan.line, scan.at, scan.at, scan.may_hold_rows)
    if take(scan, c"[") and (take(scan, c"{") or take(scan, c"]")):
        other.may_hold_rows = True
    while scan.data[other.end] != NEWLINE:
        other.end += 1
    if is_unusual_space(scan.data[other.start]) and scan.data[other.end - 1] == c"}":
        other.may_hold_rows = True
    if is_unusual_space(scan.data[other.end - 1]) and scan.data[other.start] == c"{":
        other.may_hold_rows = True
    scan.at = other.end + 1
    return other


cdef bint enter_batch(Scan& scan) noexcept nogil:
    """Passes the start of an array of rows or of a wrapper, such as `{"metrics": [`, or else moves nothing.

    After the start of the data, an array that does not start with an object is a bad row.
    """
    cdef int32_t at = scan.at, line = scan.line
    cdef bint is_array
    if take(scan, c"{"):
        is_array = take(scan, QUOTE) and read_string(scan) and take(scan, c":") and take(scan, c"[")
    else:
        is_array = take(scan, c"[")
    if is_array and (take(scan, c"]") or at == 0 or scan.may_hold_rows or scan.data[scan.at] == c"{"):
        return True
    scan.at, scan.line = at, line
    return False


cdef int pass_element(Scan& scan, int32_t size) except -1 nogil:
    """Passes a value. If it is broken, passes all up to where the next row seems to start.

    That is an object after a comma or a brace, as only arrays have, or else a line that is not indented.
    """
    cdef int32_t at = scan.at, line = scan.line
    cdef uint8_t byte, last = scan.data[at]
    if read_value(scan, 0, False) and scan.data[scan.at] in b",]\r\n":
        return 0
    at += 1
    while at < size:
        byte = scan.data[at]
        if byte == c"{" and last in b",}":
            break
        if scan.data[at - 1] == NEWLINE and byte not in b' \t\r\n"]}':
            break
        line += byte == NEWLINE
        if byte not in b" \t\r\n":
            last = byte
        at += 1
    scan.at, scan.line = at, line
    return 0


cdef int begin(Scan& scan, bytes data, int32_t at, int32_t line, bint in_array) except -1:
    if not data.endswith(b"\n") or not 0 <= at <= len(data):
        raise ValueError("the last line is not complete")
    scan.data, scan.at, scan.line, scan.in_array, scan.row = data, at, line, in_array, 0
    return 0


cdef tuple found(Scan& scan, vector[int32_t]& rows):
    cells = as_array(scan.cells.data(), scan.cells.size(), 5)
    return <bytes>scan.keys + b" ", cells, as_array(rows.data(), scan.row, 3)


def split_objects(bytes data, int32_t line):
    """Takes the lines after `line`. Gives what it found, and the fields of an Other for each that it left.

    What is found is the cells' dotted names, end to end; for each cell its row, where its name ends, its
    start, its end and whether it has an escape; and for each row its line, start and end.
    """
    cdef Scan scan
    cdef vector[int32_t] rows
    cdef vector[Other] others
    cdef int32_t size = len(data)
    begin(scan, data, 0, line, False)
    with nogil:
        while scan.at < size:
            scan.line += 1
            if not take(scan, NEWLINE) and not read_row(scan, rows):
                others.push_back(pass_line(scan))
    return found(scan, rows), as_array(others.data(), others.size(), 4)


def split_array(bytes data, int32_t at, int32_t line, int32_t most_rows):
    """Takes an array's objects from an offset on, up to anything else. Also gives where it stopped."""
    cdef Scan scan
    cdef vector[int32_t] rows
    begin(scan, data, at, line, True)
    with nogil:
        while scan.row < most_rows and read_row(scan, rows):
            take(scan, c",")
    return found(scan, rows), scan.at, scan.line


def split_post(bytes data, int32_t at, int32_t line, int32_t most_rows):
    """Takes the objects from an offset on, in whatever arrays and wrappers, and passes over all else.

    Gives the same as `split_objects`, and where it stopped. The data must not start with a space.
    """
    cdef Scan scan
    cdef vector[int32_t] rows
    cdef vector[Other] others
    cdef Other other
    cdef int32_t size = len(data)
    begin(scan, data, at, line, True)
    with nogil:
        while scan.row + <int32_t>others.size() < most_rows:
            while take(scan, c",") or take(scan, c"]") or take(scan, c"}"):
                pass
            if scan.at == size:
                break
            if read_row(scan, rows) or enter_batch(scan):
                continue
            other = Other(scan.line, scan.at, 0, scan.may_hold_rows)
            pass_element(scan, size)
            other.end = scan.at
            others.push_back(other)
    return found(scan, rows), as_array(others.data(), others.size(), 4), scan.at, scan.line
