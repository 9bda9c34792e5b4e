from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.runtime._control import Control

N_AGES: int
LONGEST_OPEN: int
DID_NOT_COME: int

# The arguments that are typed as `object` are of classes whose modules import this one.
def find_completions(
    control: Control, moments: object, window: int, trie: object
) -> tuple[Int64s, Int32s]: ...
def judge_moments(control: Control, moments: object, request: object) -> tuple[Int64s, Int32s]: ...
