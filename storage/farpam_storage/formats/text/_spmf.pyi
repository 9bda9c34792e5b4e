from farpam_core.data.arrays import Int32s, Int64s

def split_items(
    text: bytes, step: int, has_times: bool, latest: int
) -> tuple[Int32s, Int32s, Int32s, Int64s, Int32s, list[tuple[int, int]]]: ...
