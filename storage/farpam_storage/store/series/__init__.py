"""Sensor readings, and the events that are derived from them. A series is one signal of one entity.

    readings      `ReadingStore`: adds and removes readings, and says which events come and go
    lookups       the part of that which only reads
    stored        gives the readings themselves back
    replayed      derives them again in memory, for a question
    silence       which series have fallen silent at their ends
    journal       where the readings of a live feed wait, until there are enough to write a block for
    ends          tells from memory whether new readings would change any event
    edits         makes edits to many series at once
    detectors     derives conditions, from the start of an edit on
    derived       derives the crossings and changes of state around an edit again
    changes       collects the events that came and went
    blocks        how readings and their events lie on disk
    series_table  loads and saves the series themselves
    recipes       a series' options, and the learning of its levels

An *edit* is an interval of one series in which readings come or go. Its *excerpt* is the blocks of readings
around it, loaded into memory. A series is *current* if its events follow its options and levels, and then
each edit mends them. It is *settled* if it is current and no levels are due to be learned. Learning, and
deriving a whole series anew, are put off until `ReadingStore.settle`.
"""
