"""Parsers for the formats that are text.

opening          chooses the parser for a file or a post of delimited text or JSON
lines            cuts a stream into whole lines for a parser, and keeps the cursor
delimited        CSV, TSV and the like; the kernel `_delimited` finds the cells
headers          finds the header and the delimiter, below any titles
header_names     splits a header, and finds the columns in use
alignment        fits a header to rows that have one more cell, or are lined up with tabs
non_rows         recognises units, comments and further headers among the rows
json_lines       JSON with one row a line
json_documents   JSON that is an array or is laid out over lines, in a file or a post
payloads         the payload of a message: JSON, or one bare value
sequences        SPMF (with the kernel `_spmf`), lines of labels, and lists of labels
"""
