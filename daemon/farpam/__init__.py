"""Exact, fast mining of frequent temporal patterns.

    events = farpam.read("alarms.csv", entity="turbine", event="code")
    for pattern in farpam.mine(events, min_support=0.05, window="2h", period="1d"):
        print(pattern.events, pattern.count)

Each name is imported when it is first used, so that the command line does not pay for what it does not need.
Editors find them all in __init__.pyi, which `make docs` writes.
"""

#   api, calls   the Python calls: those written by hand, and those made from the questions
#   cli          the command line, which `__main__` starts once `interrupts` has provided for Ctrl-C
#   inputs       where a command or a call gets its data
#   questions    one to a file, built from `query` and answering with a `table`
#   service      the daemon, which mines as its `jobs` say; `client` talks to it
#   sklearn      patterns as features for scikit-learn

from importlib import import_module

#: The module of each name, except for the calls of the questions.
_HOMES = {
    "Miner": "farpam.api",
    "read": "farpam.api",
    "select": "farpam.api",
    "surprise": "farpam.api",
    "Table": "farpam.table.table",
    "Events": "farpam_core.data.events",
    "Pattern": "farpam_core.data.result",
    "Result": "farpam_core.data.result",
    "FarpamError": "farpam_core.errors",
    "InputError": "farpam_core.errors",
    "LimitError": "farpam_core.errors",
    "OptionError": "farpam_core.errors",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("farpam")
    if name == "__all__":
        return sorted([*_HOMES, *import_module("farpam.questions").questions_by_call()])
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    question = None if name.startswith("_") else import_module("farpam.questions").question_of_call(name)
    if question is None:
        raise AttributeError(f"module 'farpam' has no attribute {name!r}")
    return globals().setdefault(name, import_module("farpam.calls").call_of(question))


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
