"""The limits on sizes that bound the memory which one input takes."""

MIB = 1 << 20
#: A longer line of delimited text or JSON Lines is a bad row.
LONGEST_LINE = MIB
#: The most that is held in memory of a format that cannot be read in pieces.
LARGEST_DOCUMENT = 512 * MIB
#: Compressed data may expand so many times, and by the allowance on top. Real logs shrink 10 to 50 times.
EXPANSION_RATIO = 200
_EXPANSION_ALLOWANCE = 32 * MIB


def largest_unpacked_size(packed_size: int) -> int:
    """The most bytes that so many compressed bytes may expand to."""
    return _EXPANSION_ALLOWANCE + EXPANSION_RATIO * packed_size
