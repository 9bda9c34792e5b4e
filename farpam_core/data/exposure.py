"""What a count of occurrences is set against, as a count of records is against the number of records."""

from dataclasses import dataclass

from farpam_core.data.records import Records


@dataclass(frozen=True)
class Exposure:
    """How much room some records gave a pattern to occur."""

    ticks: int  #: the time from each entity's first event to its last, added up

    @classmethod
    def of(cls, records: Records) -> "Exposure":
        return cls(ticks=sum(records.entity_spans.tolist()))  # the sum may not fit in 64 bits
