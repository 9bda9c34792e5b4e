from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from farpam_core.data._tree import Trie
from farpam_core.data.arrays import Floats, Int32s
from farpam_core.runtime._control import Control

class Merit(IntEnum):
    ONE_SUBJECT = ...
    SIGNIFICANT = ...

def score(
    trie: Trie,
    suffix: Int32s,
    link: Int32s,
    affinity: Floats,
    is_real: NDArray[np.uint8],
    may_extend: NDArray[np.uint8],
    ceiling: Floats,
    subject: Int32s,
    control: Control,
) -> tuple[NDArray[np.float32], Int32s]: ...
def fold(
    trie: Trie,
    link: Int32s,
    cover_of_link: Int32s,
    patterns: Int32s,
    n_significant: int,
    n_trials: int,
    control: Control,
) -> tuple[Int32s, Int32s, Int32s]: ...
