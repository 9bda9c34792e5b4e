"""An error or a cutback blames ties where they are the cause, and nowhere else."""

import pytest

import farpam
from farpam_core.errors import TooManyPatternsError
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_core.options.mining import MiningOptions

FLOOD = [set("abcdefghijk"), "x"]
CHAIN = list("ABCDEFGHIJKLMNOPQR")


@pytest.mark.parametrize("options", [{}, {"maximal": True}, {"max_gap": 1}, {"count_by": "occurrences"}])
def test_the_error_names_ties_and_its_advice_helps(options):
    options = options | {"min_count": 2, "max_patterns": 10_000}
    with pytest.raises(TooManyPatternsError, match=r"11 labels .* 108,503,064 patterns: give ties=together"):
        farpam.mine([FLOOD] * 3, **options)
    assert len(farpam.mine([FLOOD] * 3, **options, ties="together"))


def test_a_cutback_names_ties():
    job = IncrementalMiner(MiningOptions.parse({"min_count": 2, "max_patterns": 10_000}), unattended=True)
    job.update(farpam.read([FLOOD] * 3))
    for result in (farpam.mine([FLOOD] * 3), job.result()):
        assert "up to 11 labels" in result.cutback
        assert "ties=together" in result.cutback


def test_ties_are_not_blamed_for_a_cutback_that_comes_before_their_orders_are_many():
    result = farpam.mine([[*map(str, range(100)), *FLOOD]] * 3)
    assert result.max_length == 2
    assert "ties" not in result.cutback


def test_a_group_with_too_many_parts_to_list():
    with pytest.raises(TooManyPatternsError, match="up to 40 labels"):
        farpam.mine([[set(map(str, range(40)))]] * 2, min_count=2, max_patterns=10_000)


@pytest.mark.parametrize(
    ("sequences", "options"),
    [
        ([CHAIN] * 3, {}),
        ([[*CHAIN, {"a", "b", "c"}]] * 3, {}),
        ([CHAIN + FLOOD, CHAIN, CHAIN], {}),
        ([CHAIN + FLOOD] * 3, {"ties": "strict"}),
        ([CHAIN + FLOOD] * 3, {"ties": "together"}),
        ([CHAIN + FLOOD] * 3, {"min_gap": 1}),
    ],
    ids=["no ties", "a small group", "a rare group", "strict", "together", "a gap"],
)
def test_ties_are_not_blamed_for_a_long_chain(sequences, options):
    with pytest.raises(TooManyPatternsError) as raised:
        farpam.mine(sequences, min_count=2, max_patterns=10_000, **options)
    assert "ties" not in str(raised.value)
