"""The Python call of each question, made from its declaration."""

import inspect
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, TypeVar

from farpam.inputs import READ_SPECS, LocalInputs
from farpam.query.question import Question
from farpam_core.options.declare import Spec, refuse_unknown

Function = TypeVar("Function", bound=Callable[..., Any])

#: The keywords that are no options, with their help.
_KEYWORD_HELP = {
    "data": "A path or a list of paths, a table, or anything else that `read` takes or gives.",
    "state": "The daemon's state folder.",
    "config": "A TOML file of options. Those of the call win.",
    "job": "Which job, where there are several.",
    "progress": "A function that is called a few times a second with `n_patterns` and `share_done`.",
}
_HELP_WIDTH = 100


def call_of(question: Question) -> Callable[..., Any]:
    """The function `farpam.NAME`, with a signature and a docstring that list its options."""
    own_specs = question.local_specs
    specs = own_specs | READ_SPECS if question.takes_files else own_specs
    by_position = _positional_names(question)
    keywords = [name for name in _keywords(question) if name not in by_position]
    known = [*by_position, *keywords, *specs]

    def call(*arguments: Any, **values: Any) -> Any:
        refuse_unknown(values, known)
        return _ask(question, own_specs, dict(signature.bind(*arguments, **values).arguments))

    signature = _signature(by_position, [*keywords, *specs], required=question.argument)
    call.__signature__ = signature.replace(return_annotation=question.returns)  # type: ignore[attr-defined]
    call.__module__ = "farpam"
    call.__name__ = question.call_name or question.name
    call.__qualname__ = call.__name__
    paragraphs = [question.help, inspect.cleandoc(question.call_help), _parameter_help(known, specs)]
    call.__doc__ = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    return call


def _positional_names(question: Question) -> tuple[str, ...]:
    if question.call_arguments is not None:
        return question.call_arguments
    where = "data" if question.of == "events" else "state"
    return (where,) if question.argument is None else (question.argument, where)


def _keywords(question: Question) -> list[str]:
    names = ["state", "config"]
    if question.of != "store":
        names.append("job")
    if question.takes_files:
        names.append("progress")
    return names


def _ask(question: Question, specs: Mapping[str, Spec], values: dict[str, Any]) -> Any:
    """`values` has the call's arguments by name. `specs` are its options, but for those of reading."""
    data = _data_in(question, values)
    objects = {name: values.get(name) for name in _positional_names(question) if name not in specs}
    typed = question.typed({name: value for name, value in values.items() if name in specs}, specs)
    read_options = {name: value for name, value in values.items() if name in READ_SPECS}
    with open_inputs(data, read_options if question.takes_files else {}, values) as inputs:
        request = question.request(inputs, typed, objects=objects, progress=values.get("progress"))
        page = question.run(request).page(request.page.offset, request.page.limit)
        return question.to_python(page) if question.to_python else page


def _data_in(question: Question, values: Mapping[str, Any]) -> Any:
    """None for the store. A question with `file_options` gets a list, as it does from a command's files."""
    if not question.file_options:
        return values.get("data")
    sides = [values.get(name) for name in _positional_names(question)]
    return sides if any(side is not None for side in sides) else None


@contextmanager
def open_inputs(
    data: Any, read_options: Mapping[str, Any], where: Mapping[str, Any]
) -> Iterator[LocalInputs]:
    """`where` may have `state`, `config` and `job`. The inputs' warnings become Python's."""
    paths = {name: Path(where[name]) for name in ("state", "config") if where.get(name) is not None}
    with LocalInputs(data, read_options, **paths, job=where.get("job")) as inputs:
        try:
            yield inputs
        finally:
            for sentence in inputs.warnings:
                warn(sentence)


def warn(sentence: str) -> None:
    """Gives a Python warning that points at the caller's own line."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("farpam.", "contextlib")):
        frame = frame.f_back
        level += 1
    warnings.warn(str.__str__(sentence), stacklevel=level)


def takes_options(specs: Mapping[str, Spec]) -> Callable[[Function], Function]:
    """Shows these options, in `help` and in the stub, in place of a function's `**` parameter."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != Parameter.VAR_KEYWORD]
        options = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in specs]
        function.__signature__ = signature.replace(parameters=own + options)  # type: ignore[attr-defined]
        names = [each.name for each in own + options]
        function.__doc__ = f"{inspect.getdoc(function)}\n\n{_parameter_help(names, specs)}"
        return function

    return decorate


def _signature(by_position: Iterable[str], by_name: Iterable[str], required: str | None) -> Signature:
    parameters = {}
    for name in by_position:
        default = Parameter.empty if name == required else None
        parameters[name] = Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default)
    for name in by_name:
        parameters.setdefault(name, Parameter(name, Parameter.KEYWORD_ONLY, default=None))
    return Signature(list(parameters.values()))


def _parameter_help(names: Iterable[str], specs: Mapping[str, Spec]) -> str:
    lines = ["Args:"]
    for name in dict.fromkeys(names):
        help = specs[name].help if name in specs else _KEYWORD_HELP.get(name)
        if help is None:
            continue
        if name in specs and specs[name].repeats:
            help += " One, or a list."
        line = f"    {name}: {help}"
        if len(line) > _HELP_WIDTH:
            line = textwrap.fill(line, _HELP_WIDTH, subsequent_indent=" " * 8)
        lines.append(line)
    return "\n".join(lines)
