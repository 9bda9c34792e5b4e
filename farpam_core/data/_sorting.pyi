from farpam_core.data.arrays import Int32s, Int64s

def distinct_rows(
    entity: Int32s, label: Int32s, earliest: Int64s, latest: Int64s, ids: Int32s | None
) -> Int64s | None: ...
