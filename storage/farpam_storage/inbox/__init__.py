"""Imports the files of a folder into the store, and follows them as they grow, rotate or are replaced.

`importer.Importer` is the way in. Each file imports only from those listed below it.

    importer.py        decides which file to work on next, and runs each step in a transaction
    pending.py         tells another process which files are still to be imported
    reimporting.py     takes back what a source gave, so that it can be imported anew
    option_changes.py  accepts new options for a source if they change nothing that was imported
    tailer.py          brings the store up to date with one file, or holds the file with a reason
    file_import.py     an import under way, and what earlier failures have shown
    identifying.py     decides whether a file is the one that was there, one that moved, or a new one
    sharing.py         keeps each tracked file with its own source, where a path has several
    batch_writer.py    stores parsed rows, so that parsing a file again inflates no count
    parsing.py         parses a file, under the header of its predecessor if it has none
    registry.py        all tracked files and paths, in memory and in the store
    tracked.py         what is known of one file, and of one path
    keys.py            the keys of paths in the store
    crash_log.py       remembers which file was being imported when the process died
    crash_probe.py     parses such a file in a worker, to see whether it is to blame
    listing.py         lists the folder, and opens its files safely
    content.py         an open file, and the checksums by which it is recognised

The SQL is in `farpam_storage.store.files`. These words are used throughout:

    path       a `str` relative to the inbox, with slashes; its *entry* says what became of the file there
    shared     a path that feeds several sources; each has an entry and a tracked file of its own there
    file       tracked by its content, however it is renamed or compressed; it is *gone* while at no path
    revision   a file that was written over another, and has many of that one's rows
    piece      what one call of the parser gives: a batch of rows, and the cursor after them
    item       an event or a reading; a file *gives* items
    pass       the parsing of a file from its start, which may go on for as long as the file grows
    tail       a last line that has no line break yet; what it gives can be taken back
    time kind  whether times are dates or plain numbers; a store holds only one kind
"""
