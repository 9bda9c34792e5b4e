"""The text of a pattern: what is printed reads back, and anything else gets a clear error."""

import random
from dataclasses import replace

import pytest

from farpam_core.errors import OptionError
from farpam_core.pattern_text import WrittenPattern, pattern_text

PIECES = [*'ab -->>&&!!""\\\t\n\0\x7f→é\u202e\xa0\U000e0001\U0001f600\'*', "->", " -> ", "\\u12", "\ud800"]


@pytest.mark.parametrize(
    ("written", "steps", "absent"),
    [
        ("a", [["a"]], None),
        ("a->b→c", [["a"], ["b"], ["c"]], None),
        (" ER Triage -> c & b -> ! IV  Liquid ", [["ER Triage"], ["b", "c"]], "IV  Liquid"),
        ('"R&D" -> "a -> b" -> !"!x"', [["R&D"], ["a -> b"]], "!x"),
        ('5" pipe -> t>9 -> stop! -> C:\\x', [['5" pipe'], ["t>9"], ["stop!"], ["C:\\x"]], None),
        (("a -> b", ("d", "c"), 7), [["a -> b"], ["c", "d"], ["7"]], None),
    ],
)
def test_reading(written, steps, absent):
    assert WrittenPattern.parse(written) == WrittenPattern(tuple(map(tuple, steps)), absent)


def test_reading_labels_between_steps():
    pattern = WrittenPattern.parse("a -> !y -> !x -> !y -> b -> c & d -> !z -> e -> !f")
    assert pattern.between == (("x", "y"), (), ("z",))
    assert (pattern.labels, pattern.absent_labels) == (list("abcde"), list("xyzf"))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("", "character 1 .* label is missing"),
        ("a -> ", "character 6 .* label is missing"),
        ("a & -> b", "label is missing"),
        ("!a", "cannot begin with '!'"),
        ("!a -> b", "cannot begin with '!'"),
        ("a -> !b -> !c", "character 12 .* only mark one label at the end"),
        ("a -> b & !c", "marked '!' stands alone"),
        ("a -> !b & c -> d", "character 11 .* marked '!' stands alone"),
        ("a & a", "has 'a' twice"),
        ('a -> "b', "quote is not closed"),
        ('"a" b', "must follow a quoted label"),
        ("a->" * 100_000 + "a", "at most 2,000 events"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes(written, message):
    with pytest.raises(OptionError, match=message):
        WrittenPattern.parse(written)


def test_any_labels_read_back():
    rng = random.Random(1)

    def label():
        return "".join(rng.choices(PIECES, k=rng.randint(0, 4)))

    for _ in range(5000):
        steps = tuple(
            tuple(sorted({label() for _ in range(rng.randint(1, 2))})) for _ in range(rng.randint(1, 3))
        )
        pattern = WrittenPattern(steps, rng.choice([None, label()]))
        assert str(pattern).isprintable()
        assert str(pattern).startswith(pattern_text(steps))
        assert WrittenPattern.parse(str(pattern)) == pattern
        pattern = replace(pattern, between=tuple((label(),) for _ in steps[1:]))
        assert WrittenPattern.parse(str(pattern)) == pattern


def test_any_text_is_a_pattern_or_a_clear_error():
    rng = random.Random(2)
    n_read = n_refused = 0
    for _ in range(20_000):
        try:
            pattern = WrittenPattern.parse("".join(rng.choices(PIECES, k=rng.randint(0, 9))))
        except OptionError as error:
            assert str(error).startswith("at character ")
            n_refused += 1
        else:
            assert WrittenPattern.parse(str(pattern)) == pattern
            n_read += 1
    assert min(n_read, n_refused) > 2000
