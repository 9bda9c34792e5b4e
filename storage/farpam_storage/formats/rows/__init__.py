"""Turns the cells of a table, whatever format it came from, into events and readings.

    context       the options for one input, and what kind of input it is
    columns       finds the role of each column from its name; `column_names` quotes and splits such names
    plan          those roles
    convert       the entry point: one table in, one batch out
    conversion    what the steps of one such call share
    selection     the rows that are being converted, and why some of them are bad
    events        rows to events; `lifecycle` labels the starts and completions of process logs
    readings      rows to readings; `signal_cells` parses their numbers and units
    values        cells to numbers and dates, where a file may write them in several ways; its kernel is
                  `_values.pyx`, with `_numbers.pxi` and `_dates.pxi`
    markers       the cells that stand for no value
    zone_names    time zones in the names of columns
    times/        columns of times to ticks in UTC

Each step works on whole columns and marks the rows that it cannot read, so a bad row costs little more than
a good one.
"""
