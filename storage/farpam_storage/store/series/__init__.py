"""Sensor readings, and the events that are derived from them. A series is one signal of one entity.

    readings      `ReadingStore`: adds and removes readings, and says which events come and go
    edits         makes edits to many series at once
    derived       derives the events around an edit again
    changes       collects the events that came and went
    blocks        how readings and their events lie on disk
    series_table  loads and saves the series themselves
    recipes       a series' options, and the learning of its levels

An *edit* is an interval of one series in which readings come or go. Its *excerpt* is the blocks of readings
around it, loaded into memory. A series is *current* if its events follow its options and levels, and then
each edit mends them. It is *settled* if it is current and no levels are due to be learned. Learning, and
deriving a whole series anew, are put off until `ReadingStore.settle`.
"""
