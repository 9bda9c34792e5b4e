"""Exact, fast mining of frequent temporal patterns.

    events = farpam.read("alarms.csv", entity="turbine", event="code")
    for pattern in farpam.mine(events, min_support=0.05, window="2h", period="1d"):
        print(pattern.events, pattern.count)

Each name is imported when it is first used, so that the command line does not pay for what it does not need.
"""

from importlib import import_module

# Not from `typing`, whose import would lengthen the time in which the command cannot yet handle Ctrl-C.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from farpam.api import Miner as Miner
    from farpam.api import latest as latest
    from farpam.api import mine as mine
    from farpam.api import read as read
    from farpam.api import select as select
    from farpam.questions.compare import compare as compare
    from farpam.questions.diff import diff as diff
    from farpam.questions.features import features as features
    from farpam.questions.forecast import backtest as backtest
    from farpam.questions.forecast import match as match
    from farpam.questions.forecast import predict as predict
    from farpam.questions.forecast import rules as rules
    from farpam.questions.surprise import surprise as surprise
    from farpam.questions.sweep import sweep as sweep
    from farpam.service.alerts import list_alerts as list_alerts
    from farpam_core.data.events import Events as Events
    from farpam_core.data.result import Pattern as Pattern
    from farpam_core.data.result import Result as Result
    from farpam_core.errors import FarpamError as FarpamError
    from farpam_core.errors import InputError as InputError
    from farpam_core.errors import LimitError as LimitError
    from farpam_core.errors import OptionError as OptionError

    __version__: str

_EXPORTS = {
    "farpam.service.alerts": ["list_alerts"],
    "farpam.questions.forecast": ["backtest", "match", "predict", "rules"],
    "farpam.api": ["Miner", "latest", "mine", "read", "select"],
    "farpam.questions.diff": ["diff"],
    "farpam.questions.compare": ["compare"],
    "farpam.questions.features": ["features"],
    "farpam.questions.surprise": ["surprise"],
    "farpam.questions.sweep": ["sweep"],
    "farpam_core.errors": ["FarpamError", "InputError", "LimitError", "OptionError"],
    "farpam_core.data.events": ["Events"],
    "farpam_core.data.result": ["Pattern", "Result"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for a lazy one
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version("farpam")
        if name not in _HOMES:
            raise AttributeError(f"module 'farpam' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__():
        return [*__all__, "__version__"]
