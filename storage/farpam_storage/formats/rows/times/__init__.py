"""Turns columns of times into ticks in UTC.

reader          the entry point: a role's columns in, ticks out, and the bad rows refused
parsing         text to ticks, from one column or several
local           local times to UTC: which zone, and what they mean when the clocks change
zones           the offsets and abbreviations of a zone
repeated_hour   tells from the order of the rows which of two moments a local time means
uncertainty     the column of uncertainties
advice          what to give when a cell is no time, or a number that seems to be a date
other_columns   notices columns that are not in use and may hold a part of the times
"""
