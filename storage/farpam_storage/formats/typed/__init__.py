"""Formats whose cells have types: data frames, Parquet, workbooks, XES and msgpack."""
