"""The questions, one to a file. A new file here is a new Python call, command and route.

A file holds its declaration as `QUESTION`, and is named after it. It imports nothing heavy until it is run.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from farpam.query.question import Question


@cache
def question_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def load_question(name: str) -> "Question":
    question: Question = import_module(f"{__name__}.{name}").QUESTION
    return question


def all_questions() -> list["Question"]:
    return [load_question(name) for name in question_names()]


def questions_by_call() -> dict[str, "Question"]:
    """By the name of the Python call."""
    return {question.call_name or question.name: question for question in all_questions()}


def question_of_call(name: str) -> "Question | None":
    """Most calls have their question's name, and then no other question is imported."""
    if name in question_names() and load_question(name).call_name is None:
        return load_question(name)
    return questions_by_call().get(name)
