"""Chooses options for a question that was given none, of events on which the defaults would mean nothing."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from farpam.query.pasting import pasteable
from farpam.query.request import Request
from farpam_core.messages import Message
from farpam_core.options.choice import ECHO_ENDINGS, leaves_choice
from farpam_core.options.mining import MiningOptions, RecordOptions

if TYPE_CHECKING:
    from farpam_core.data.events import Events

SomeOptions = TypeVar("SomeOptions", bound=RecordOptions)

#: Rules and forecasts count occurrences and join ties anyway, and have thresholds of their own.
_FOR_ANY_QUESTION = ("exclude", "window")


def with_choice(request: Request, options: SomeOptions, events: "Events") -> SomeOptions:
    """The options, with those that are chosen for these events. Most often none are."""
    settled = request.inherited() | request.given
    if not leaves_choice(settled):
        return options
    values = _choose(request, options, events, settled)
    if not isinstance(options, MiningOptions):
        values = {name: values[name] for name in _FOR_ANY_QUESTION if name in values}
    if _names_an_echo(request):
        values.pop("exclude", None)
    values = {name: value for name, value in values.items() if name not in settled}
    if values:
        request.inputs.warn(Message("Chose {options}.", options=pasteable(values)))
    return replace(options, **MiningOptions.typed(values))


def _choose(
    request: Request, options: RecordOptions, events: "Events", settled: dict[str, Any]
) -> dict[str, Any]:
    from farpam_core.analysis.choosing.mining import choose_unasked

    of_daemon = _choice_of_daemon(request)
    if of_daemon is not None:
        return of_daemon
    given = RecordOptions.among(settled)
    if not isinstance(options, MiningOptions):
        given["top"] = 1  # so that no time is spent on a threshold
    # Where columns had to be chosen, no answer under the defaults can have been relied on.
    has_chosen_columns = any(each.choice.values for each in request.inputs.read_choices)
    return choose_unasked(events, given, any_size=has_chosen_columns).values


def _choice_of_daemon(request: Request) -> dict[str, Any] | None:
    """For a question of the store, what the daemon has settled on, which may be the defaults. Else None."""
    inputs = request.inputs
    if inputs.data is not None or (inputs.job_name is None and len(inputs.jobs) != 1):
        return None
    job = inputs.job()
    return None if job is None or job.chosen is None else dict(job.chosen)


def _names_an_echo(request: Request) -> bool:
    """Whether the question is about labels that would be left out, as with `then='pump:end'`."""
    return any(suffix in str(value) for value in request.given.values() for suffix in ECHO_ENDINGS)
