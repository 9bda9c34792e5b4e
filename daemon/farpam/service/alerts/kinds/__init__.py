"""The kinds of alert, one to a file. Imports nothing heavy.

    match       a pattern completes
    absence     a label fails to follow a pattern in time
    prediction  a label becomes likely
    support     a pattern's support rises or falls
    limit       a signal is past a limit
    silence     an entity has stopped reporting
    rate        an entity has too many events
    anomaly     something departs from the usual

To add a kind, add a file that sets `KIND` to a subclass of `Alert`. All these files are imported to parse any
`[alerts.NAME]` table. A monitor needs NumPy, so it has a file in `monitors`, which `Alert.monitor` imports.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from farpam.service.alerts.alert import Alert


@cache
def all_kinds() -> tuple[type[Alert[Any]], ...]:
    """The `KIND` of each file of this package, in the order of their names."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return tuple(import_module(f"{__name__}.{name}").KIND for name in names)
