from farpam_core.data.arrays import Bools, Int32s
from farpam_core.data.records import Records
from farpam_core.runtime._control import Control

JOINED: int

def count_labels(records: Records) -> Int32s: ...
def count_label_times(records: Records) -> Int32s: ...

class Layout:
    def __init__(
        self, records: Records, wanted: Bools, control: Control, keep_rows: bool = False
    ) -> None: ...
