"""Deleting from the store, and copying it.

retention   deletes what has grown old
forgetting  deletes some entities from the tables
stand_ins   takes the labels of forgotten entities out of the snapshots
scrubbing   takes the bytes of forgotten entities out of the files
leftovers   deletes what is left behind by deleted events
backup      copies the store to one file, and back
"""
