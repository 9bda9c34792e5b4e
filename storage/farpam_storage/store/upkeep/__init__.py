"""Deleting from the store, and copying it.

retention   deletes what has grown old
forgetting  deletes some entities from the tables
stand_ins   takes their labels out of the snapshots
scrubbing   takes their bytes out of the files
leftovers   deletes what is left behind by deleted events
backup      copies the store to one file, and back
"""
