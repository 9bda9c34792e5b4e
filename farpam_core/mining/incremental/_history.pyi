from typing import NamedTuple

from farpam_core.data.arrays import Bools, Int32s, Int64s

class EventColumns(NamedTuple):
    entity: Int32s
    label: Int32s
    earliest: Int64s
    latest: Int64s
    id: Int32s | None

class HistoryRows:
    @property
    def n_events(self) -> int: ...
    def change(
        self, entity: Int32s, label: Int32s, earliest: Int64s, latest: Int64s, ids: Int32s | None, add: bool
    ) -> Bools: ...
    def settle(self) -> None: ...
    def since(self, time: int) -> EventColumns: ...
    def before(self, time: int) -> EventColumns: ...
    def of_entity(self, entity: int) -> EventColumns: ...
    def around(
        self, entity: Int32s, time: Int64s, start: Int64s, stop: Int64s, session_gap: int | None, most: int
    ) -> tuple[EventColumns, EventColumns] | None: ...
