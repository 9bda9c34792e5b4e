"""The bytes of a file, before any parser sees them.

streams        reads a file in blocks of bounded size
compression    unpacks gzip, within limits on how far it may expand
decoding       turns text in any encoding into UTF-8, and removes byte-order marks
limits         the sizes that the other modules and the parsers keep to
virtual_file   a file whose bytes a function fetches
"""
