"""Works on columns of text cells: cell i is `data[starts[i]:ends[i]]`, in UTF-8.

It numbers the texts of cells, packs Python's values into cells, and sorts dicts into columns.
"""

cimport cython
from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen
from libcpp.string cimport string, to_string
from libcpp.vector cimport vector

import numpy as np

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    void* PyUnicode_DATA(object text)
    long long PyLong_AsLongLongAndOverflow(object number, int* overflow) except? -1

cdef enum:
    WORD = 8  # the bytes in a slot's key
    FREE = -1  # the code of a slot that is not in use
    FIRST_SLOTS = 256  # the number of slots is always a power of two
    SLOTS_PER_NAME = 3  # at least, so that few are probed
    LONGEST_PREFIX = 250  # every nested key repeats its prefix, so the keys under a longer one are left out
    DEEPEST_NESTING = 32

cdef uint64_t MIX = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, as in Fibonacci hashing
cdef uint64_t SEED = hash("farpam") % 2**64  # differs between runs, so no file can be made to collide


cdef struct Slot:
    uint64_t key
    int32_t code  # or FREE


cdef inline uint64_t key_of(const uint8_t* text, int32_t size, bint can_overread) noexcept nogil:
    """A text of up to seven bytes is its own key, with its size in the top byte. A longer one is hashed,
    and has the top bit set.

    `can_overread` says that a whole word can be read at `text`, which is quicker than reading a part of one.
    """
    cdef uint64_t key = 0
    cdef uint64_t word = 0
    cdef int32_t at = 0
    if size < WORD:
        if can_overread:
            memcpy(&word, text, WORD)
            key = word & ((<uint64_t>1 << 8 * size) - 1)  # little-endian
        else:
            memcpy(&key, text, size)
        return key | <uint64_t>size << 56
    key = SEED + size
    while at < size:
        memcpy(&word, text + min(at, size - WORD), WORD)
        key = (key ^ word) * MIX
        key ^= key >> 29
        at += WORD
    return key | <uint64_t>1 << 63


cdef inline size_t home(uint64_t key, size_t n_slots) noexcept nogil:
    """The first slot to try for a key: a hash of 32 bits, scaled to the number of slots."""
    cdef uint64_t hashed = ((key ^ SEED) * MIX) >> 32
    return (hashed * n_slots) >> 32


cdef int grow(vector[Slot]& slots) except -1 nogil:
    cdef vector[Slot] old
    cdef Slot slot
    cdef size_t at
    old.swap(slots)
    slots.resize(2 * old.size(), Slot(0, FREE))
    for slot in old:
        if slot.code != FREE:
            at = home(slot.key, slots.size())
            while slots[at].code != FREE:
                at = (at + 1) & (slots.size() - 1)
            slots[at] = slot
    return 0


@cython.final
cdef class Numbering:
    """Numbers texts in order of first appearance, over any number of columns."""

    cdef vector[Slot] slots  # a hash table with linear probing
    cdef vector[char] stored  # the texts, end to end
    cdef vector[size_t] offsets
    cdef readonly list names  #: the text of each code; it grows with each call
    cdef public bint is_canonical  #: `Cells.texts` clears this once a name is not `canonical`

    def __cinit__(self):
        self.slots.resize(FIRST_SLOTS, Slot(0, FREE))
        self.offsets.push_back(0)
        self.stored.reserve(FIRST_SLOTS)
        self.names = []
        self.is_canonical = True

    def codes(self, const uint8_t[::1] data, const int32_t[::1] starts, const int32_t[::1] ends):
        """The code of each cell. New texts are added to `names`."""
        result = np.empty(starts.shape[0], np.int32)
        cdef int32_t[::1] codes = result
        cdef Py_ssize_t row, code
        cdef bint can_overread
        with nogil:
            for row in range(starts.shape[0]):
                can_overread = starts[row] + WORD <= data.shape[0]
                codes[row] = self.code_of(&data[0] + starts[row], ends[row] - starts[row], can_overread)
        cdef size_t* offsets = self.offsets.data()
        self.names += [
            PyUnicode_DecodeUTF8(
                self.stored.data() + offsets[code], offsets[code + 1] - offsets[code], "backslashreplace"
            )
            for code in range(len(self.names), <Py_ssize_t>self.offsets.size() - 1)
        ]
        return result

    cdef inline int32_t code_of(self, const uint8_t* text, int32_t size, bint can_overread) except -1 nogil:
        cdef uint64_t key = key_of(text, size, can_overread)
        cdef size_t at = home(key, self.slots.size())
        cdef size_t start
        cdef int32_t code
        while self.slots[at].code != FREE:
            code = self.slots[at].code
            if self.slots[at].key == key:
                if size < WORD:
                    return code
                start = self.offsets[code]
                if self.offsets[code + 1] == start + size and not memcmp(&self.stored[start], text, size):
                    return code
            at = (at + 1) & (self.slots.size() - 1)
        code = self.offsets.size() - 1
        self.slots[at] = Slot(key, code)
        self.stored.insert(self.stored.end(), <char*>text, <char*>text + size)
        self.offsets.push_back(self.stored.size())
        if SLOTS_PER_NAME * self.offsets.size() > self.slots.size():
            grow(self.slots)
        return code


def copy_cells(
    const uint8_t[::1] data,
    const int32_t[::1] starts,
    const int32_t[::1] ends,
    uint8_t[::1] target,
    const int32_t[::1] places,
):
    """Writes each cell into `target` at its place."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(starts.shape[0]):
            memcpy(&target[0] + places[row], &data[0] + starts[row], ends[row] - starts[row])


cdef inline int add_text(string& data, str text) except -1:
    """Adds the text without its outer spaces. Most have none, and are not worth a call of `strip`."""
    cdef const char* letters = <const char*>PyUnicode_DATA(text)
    cdef Py_ssize_t size = len(text)
    if PyUnicode_IS_ASCII(text) and size and letters[0] > c" " and letters[size - 1] > c" ":
        data.append(letters, size)
    elif size:
        data.append(<string>text.strip().encode("utf-8", "backslashreplace"))
    return 0


cdef int add_number(string& data, value) except -1:
    """Adds an ordinary int or float as `spell` would, and says whether it was one."""
    cdef int overflow = 0
    cdef long long whole
    cdef char* digits
    if type(value) is int:
        whole = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow:
            data.append(to_string(whole))
        return not overflow
    if type(value) is not float or isnan(<double>value):
        return False
    digits = PyOS_double_to_string(value, c"r", 0, 0, NULL)  # as `repr`, but without a final .0
    data.append(digits, strlen(digits))
    PyMem_Free(digits)
    return True


cdef inline int32_t add_value(string& data, value, spell) except -1:
    """Adds a value as `spell` writes it, which is called only for the rarer types. Returns where it ends."""
    if type(value) is str:
        add_text(data, <str>value)
    elif type(value) is bool:
        add_text(data, "true" if value else "false")
    elif value is not None and type(value) is not list and not add_number(data, value):
        add_text(data, str(spell(value)))
    if data.size() > <size_t>INT32_MAX:
        raise MemoryError("too much text for one batch")
    return data.size()


cdef bytes cell_data(const string& data):
    """With its final NUL, because the data of cells must not be empty."""
    return data.c_str()[:data.size() + 1]


def pack_values(list values, spell):
    """The text of Python values, end to end, and its offsets."""
    cdef string data
    result = np.zeros(len(values) + 1, np.int32)
    cdef int32_t[::1] offsets = result
    cdef Py_ssize_t row
    for row, value in enumerate(values):
        offsets[row + 1] = add_value(data, value, spell)
    return cell_data(data), result


cdef as_array(vector[int32_t]& numbers):
    array = np.empty(numbers.size(), np.int32)
    cdef int32_t[::1] view = array
    if numbers.size():
        memcpy(&view[0], numbers.data(), numbers.size() * sizeof(int32_t))
    return array


@cython.final
cdef class KeyColumn:
    """The values that some dicts have for one key."""

    cdef vector[int32_t] row_indexes
    cdef list values  # if they are packed only on demand
    cdef string data  # otherwise their text, end to end,
    cdef vector[int32_t] offsets  # and its offsets
    cdef dict inner  # the column of each key of the values that are dicts

    def __cinit__(self):
        self.values = []
        self.offsets.push_back(0)
        self.inner = {}

    def __len__(self):
        return self.row_indexes.size()

    def rows(self):
        """The index of the row that each value is from."""
        return as_array(self.row_indexes)

    def packed(self, spell):
        """As `pack_values` gives them."""
        if self.values:
            return pack_values(self.values, spell)
        return cell_data(self.data), as_array(self.offsets)

    cdef collect(self, str prefix, list found):
        cdef KeyColumn column
        for key, column in self.inner.items():
            name = prefix + (key.decode(errors="replace") if isinstance(key, bytes) else str(key))
            if column.row_indexes.size():
                found.append((name, column))
            if len(name) <= LONGEST_PREFIX:
                column.collect(name + ".", found)


@cython.final
cdef class KeyColumns:
    """Sorts the values of rows that are dicts into a column for each key.

    Values that are parsed from JSON are text already. If `is_json`, they are packed at once, so that the next
    row reuses their memory while it is in the processor's cache. Others are packed only if they are in use.
    """

    cdef KeyColumn root
    cdef bint is_json
    cdef readonly int32_t n_rows

    def __cinit__(self, *, bint is_json):
        self.root = KeyColumn()
        self.is_json = is_json

    cpdef add(self, row):
        self.add_keys(self.root, row, DEEPEST_NESTING)
        self.n_rows += 1

    def extend(self, list rows):
        for row in rows:
            self.add(row)

    def named(self):
        """Each column with its name, which is dotted if the key is nested."""
        cdef list found = []
        self.root.collect("", found)
        return found

    cdef add_keys(self, KeyColumn outer, mapping, int depth_left):
        cdef dict item = mapping if type(mapping) is dict else dict(mapping)
        cdef KeyColumn column
        for key, value in item.items():
            column = outer.inner.get(key)
            if column is None:
                column = KeyColumn()
                outer.inner[key] = column
            if isinstance(value, dict):
                if depth_left:
                    self.add_keys(column, value, depth_left - 1)
                continue
            column.row_indexes.push_back(self.n_rows)
            if self.is_json:
                column.offsets.push_back(add_value(column.data, value, str))
            else:
                column.values.append(value)


def add_json_rows(texts, scan, KeyColumns columns, list lines, list originals):
    """Parses numbered texts with the standard library's `scan`, and adds those that are plain rows.

    The number and the text of each go to `lines` and `originals`. The others, unless they are blank, are
    yielded in their turn: the number, the text, and the value. That is None unless it is an object or array.
    """
    cdef str text
    for line, text in texts:
        text = text.strip()
        if not text:
            continue
        value = json_container(text, scan)
        if type(value) is dict and len(<dict>value) > 1:
            columns.add(value)
            lines.append(line)
            originals.append(text)
        else:
            yield line, text, value


cdef json_container(str text, scan):
    """The object or array that is all of the text, or None. A NUL stands for bytes that are not text."""
    cdef Py_UCS4 last = text[len(text) - 1]
    if last not in "}]" or "\0" in text:
        return None
    try:
        value, end = scan(text, 0)
    except (ValueError, RecursionError, StopIteration):
        return None
    return value if <Py_ssize_t>end == len(text) else None
