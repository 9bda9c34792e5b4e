"""Loads the OpenMP library so that its waiting threads sleep. Imports nothing heavy."""

import os
from importlib import import_module

_WAIT_POLICY = "OMP_WAIT_POLICY"


def load_openmp() -> None:
    """Loads it with the passive wait policy, unless the user has chosen a policy.

    By default OpenMP's threads spin at every barrier. When two of them share a core, as on a busy server or
    just after they start, that costs milliseconds each time. The library reads its policy from the
    environment, once, as it loads. The variable is removed afterwards, so it affects no other program.
    """
    if _WAIT_POLICY in os.environ:
        return
    os.environ[_WAIT_POLICY] = "passive"
    try:
        import_module("farpam_core.runtime._openmp")
    finally:
        del os.environ[_WAIT_POLICY]
