"""Parsers for the formats whose cells have types.

frames         data frames and dicts of columns, and the table that Parquet and workbooks also give
arrow          turns Arrow arrays into cells, numbers and times
parquet        Parquet files
workbooks      Excel workbooks
workbook_xml   what the library for workbooks leaves out: formulas without a value, and the epoch
message_pack   msgpack
xes            XES, the XML format of process mining
"""
