"""Turns files and tables into events and readings.

`whole.read` takes any input to its end. `files.read_pieces` follows a file that grows. Both go the same way:

    bytes (streams, lines) -> a Table of text cells (delimited, objects, frames) -> a Batch (rows)

Every cell is read on its own by a compiled kernel that marks what it cannot read, so a bad row costs no more
than a good one, and text such as `007` or `NA` stays as it is. A file that could take too much memory or
crash a library goes that way in a child process (memory, capped).
"""
