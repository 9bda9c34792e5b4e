"""Messages and errors keep their fields, and the source never builds one in a way that loses them."""

import ast
import builtins
import pickle
from pathlib import Path

import pytest

import farpam
from farpam_core.errors import InputError
from farpam_core.messages import Message, joined, quoted

ROOT = Path(__file__).parent.parent
SOURCES = [path for folder in ("farpam_core", "storage", "daemon") for path in (ROOT / folder).rglob("*.py")]


def as_flag(mention):
    return f"<{mention.name} {mention.value}>"


def test_only_the_template_names_options():
    message = Message("{name!r} is no `time`, under `clock=position` or `min_gap`", name="`top` {x}")
    assert message == "'`top` {x}' is no `time`, under clock=position or min_gap"
    assert message.with_options(as_flag) == (
        "'`top` {x}' is no <time None>, under <clock position> or <min_gap None>"
    )


def test_data_is_hidden_at_any_depth_and_after_pickling():
    inner = Message("the columns are {names}", names=quoted(["ann", "bob", "time"]))
    message = joined("; ", [Message("{file}, line {n:,}", file=Path("a.csv"), n=1000), inner])
    for each in (message, pickle.loads(pickle.dumps(message))):
        assert each.without_data(known=["time"]) == "a.csv, line 1,000; the columns are ..., 'time'"


def test_an_error_keeps_its_fields_on_its_way():
    error = InputError("no column {name!r}", "give `time`", name="ann").in_input(Message.verbatim("a.csv"))
    error = pickle.loads(pickle.dumps(error))
    assert (type(error), error.cause, error.remedy) == (InputError, "a.csv: no column 'ann'", "give `time`")
    assert error.message.without_data() == "a.csv: no column ...: give `time`"


def test_an_error_names_the_option_whose_value_is_wrong():
    with pytest.raises(farpam.OptionError, match=r"^window: ") as caught:
        farpam.mine([["a"]], window="soon")
    assert caught.value.option == "window"


def formatted_templates(source):
    """The lines on which a message or one of farpam's errors is made from an f-string."""
    for node in ast.walk(ast.parse(source)):
        name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
        if name == "Message" or (name.endswith("Error") and not hasattr(builtins, name)):
            parts = [part for argument in node.args for part in (argument, *operands(argument))]
            if any(isinstance(part, ast.JoinedStr) for part in parts):
                yield node.lineno


def operands(node):
    return [node.left, node.right] if isinstance(node, ast.BinOp) else []


def test_no_template_is_an_f_string():
    """Data that is part of a template would reach the log."""
    assert list(formatted_templates('InputError("a" + f"{b}")\nMessage("{b}", b=f"{b}")')) == [1]
    assert [f"{path}:{line}" for path in SOURCES for line in formatted_templates(path.read_text())] == []
