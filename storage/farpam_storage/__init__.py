"""Everything on disk: the parsers of files, the SQLite store and the snapshots.

From the top layer down:

    inbox/           imports a folder of files into the store
    replica          copies of the stored events in memory, which follow the store
    checkpoint       a job's events as arrays on disk, from which a replica starts quickly
    snapshot_cache   keeps the last few snapshots in memory
    store/           the SQLite store
    snapshots        a job's published results
    sources          which files are read with which options
    snapshot_format  what one snapshot's file holds
    formats/         turns bytes into events and readings
    packing          the checksummed container of snapshots, checkpoints and the change log
    state            the state folder, its locks and its errors
"""
