"""The labels, signals and entities that have been seen, and what to say of a name that is not among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from farpam_core.data.labels import NO_LABEL, choose_labels, matching, matching_with_groups
from farpam_core.messages import Message, did_you_mean
from farpam_core.options.mining import RecordOptions
from farpam_core.signals.conditions.detect import NAMES as CONDITIONS
from farpam_core.signals.crossings import kind_name
from farpam_core.signals.options import SignalOptions, names_signal
from farpam_storage.formats.batch import Batch
from farpam_storage.store.alerts import heard
from farpam_storage.store.reader import Reader


@dataclass
class SeenNames:
    """A condition of a signal that has been seen counts as seen, since a good plant may never have had it."""

    entities: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    signals: set[str] = field(default_factory=set)  #: those of numbers
    dated: bool | None = None  #: whether the times are dates, if there are any

    @classmethod
    def stored(cls, reader: Reader, sources: Sequence[str]) -> Self:
        """What these sources, or all, have in the store."""
        with reader.consistent():
            names = cls(heard.entities(reader, sources), heard.labels(reader, sources))
            names.dated = reader.is_dated() if names.entities else None
            for signal, options in heard.signals_with_options(reader, sources):
                names._add_signal(signal, options)
        return names

    def add(self, batch: Batch, options: SignalOptions) -> None:
        """Takes in rows that are not stored."""
        rows = batch.events or batch.readings
        if rows and self.dated is None:
            self.dated = rows.dated
        self.entities.update(batch.events.entity.compact().names)
        self.labels.update(batch.events.label.compact().names)
        readings = batch.readings
        if readings is None:
            return
        self.entities.update(readings.entity.compact().names)
        is_number = readings.value == readings.value  # a state has NaN
        for signal in readings.signal.take(is_number).compact().names:
            self._add_signal(signal, options)
        if readings.state is not None:
            pairs = zip(
                readings.signal.take(~is_number).tolist(),
                readings.state.take(~is_number).tolist(),
                strict=True,
            )
            self.labels.update(f"{signal}:{state}" for signal, state in set(pairs))

    def join(self, other: "SeenNames") -> None:
        self.entities |= other.entities
        self.labels |= other.labels
        self.signals |= other.signals
        if self.dated is None:
            self.dated = other.dated

    def _add_signal(self, signal: str, options: SignalOptions) -> None:
        self.signals.add(signal)
        n_levels = len(options.levels_of(signal)) or options.quantiles_of(signal)
        n_kinds = 2 * (n_levels + options.bands)
        kinds = [kind_name(kind, options.bands) for kind in range(n_kinds)] if n_levels else CONDITIONS
        self.labels.update(f"{signal}:{kind}" for kind in kinds)

    def about_entities(self, globs: Sequence[str]) -> Iterator[Message]:
        entities = list(self.entities)
        for glob in globs:
            if not matching(entities, [glob]).any():
                hint = did_you_mean(glob, sorted(entities))
                yield Message("no entity that matches {glob!r} has been seen{hint}", glob=glob, hint=hint)

    def about_signal(self, glob: str) -> Iterator[Message]:
        if not any(names_signal(glob, signal) for signal in self.signals):
            hint = did_you_mean(glob, sorted(self.signals))
            yield Message("no signal {glob!r} with numbers has been seen{hint}", glob=glob, hint=hint)

    def about_labels(self, labels: Sequence[str], options: RecordOptions) -> Iterator[Message]:
        """`labels` are those of a pattern, and so as they are after `group`, `include` and `exclude`."""
        usable = choose_labels(sorted(self.labels), options, None).labels
        for label in dict.fromkeys(labels):
            if label in usable:
                continue
            if label in self.labels:
                template = "the label {label!r} is left out or renamed by `include`, `exclude` or `group`."
            elif set(label) & set("*?"):
                template = "no label is {label!r}: to match a glob, name it with `group`."
            else:
                template = "the label {label!r} has never been seen{hint}"
            yield Message(template, label=label, hint=did_you_mean(label, usable))

    def about_globs(self, globs: Sequence[str], options: RecordOptions) -> Iterator[Message]:
        """`globs` stand for labels, or for groups of them."""
        labels = sorted(self.labels)
        for glob in globs:
            if not matching_with_groups(labels, [glob], options).any():
                hint = did_you_mean(glob, labels)
                yield Message("no label that matches {glob!r} has been seen{hint}", glob=glob, hint=hint)

    def about_choice(self, globs: Sequence[str], options: RecordOptions) -> Iterator[Message]:
        """For globs whose labels have been seen, but are all left out."""
        labels = sorted(self.labels)
        is_kept = choose_labels(labels, options, None).label_of_code != NO_LABEL
        for glob in globs:
            is_named = matching_with_groups(labels, [glob], options)
            if is_named.any() and not (is_named & is_kept).any():
                yield Message("`include` or `exclude` leaves out all labels that match {glob!r}.", glob=glob)
