"""From the cells of a table, in any format, to events and readings."""
