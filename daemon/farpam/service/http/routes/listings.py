from farpam.questions.snapshots import snapshot_row as snapshot_row
