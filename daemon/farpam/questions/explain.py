"""What to tell a person about an answer: what it covers, and what to try when it says little."""

from farpam.questions.query import Answer, QueryOptions
from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.data.filters import globs_of
from farpam_core.data.labels import matching
from farpam_core.data.result import Result
from farpam_core.messages import counted, did_you_mean

#: With fewer records than this, a share of them means little.
FEW_RECORDS = 10


def headline(result: Result) -> str:
    """The number of patterns and records, the threshold, and any limit on length."""
    options = result.options
    kind = "maximal " if options.maximal else "closed " if options.closed else ""
    is_a_share = result.min_count <= result.n_records
    share = f" ({100 * result.min_count / result.n_records:.3g}%)" if is_a_share else ""
    return (
        f"{counted(len(result), kind + 'pattern')} in {counted(result.n_records, 'record')} "
        f"({counted(result.n_events, 'event')}): "
        + ("" if options.top is None else f"the top {options.top:,}, ")
        + f"count at least {result.min_count:,}{share}, "
        + ("any length." if result.max_length is None else f"length up to {result.max_length:,}.")
    )


def advice(answer: Answer) -> list[str]:
    """Sentences on a cutback, on too few records, and on why nothing or little was found."""
    result = answer.whole
    sentences = [
        _about_cutback(result),
        _about_records(result),
        _about_patterns(result),
        *about_filters(answer),
    ]
    return [sentence for sentence in sentences if sentence]


def unmatched_filters(result: Result, filters: QueryOptions) -> list[str]:
    """A sentence for each step of a filter that stands for none of the result's labels."""
    labels = result.tree.labels
    chains = (*filters.contains, *filters.without, filters.starts_with, filters.ends_with)
    globs = dict.fromkeys(glob for chain in chains if chain is not None for glob in globs_of(chain, labels))
    return [
        f"No frequent label matches {glob!r}{did_you_mean(glob, labels)}"
        for glob in globs
        if len(result) and not matching(labels, [glob]).any()
    ]


def _about_cutback(result: Result) -> str | None:
    if result.cutback and result.options.is_exploring:
        return f"{result.cutback} For longer ones, give min_support or max_length."
    return result.cutback


def _about_records(result: Result) -> str | None:
    options = result.options
    if result.n_events == 0:
        return "There are no events to mine."
    if isinstance(result, Contrast):
        return _about_onsets(result)
    if result.n_records >= FEW_RECORDS:
        return None
    only = f"Only {counted(result.n_records, 'record')}" if result.n_records else "No records"
    if options.min_events > 1:
        return f"{only} with at least {options.min_events:,} events: lower min_events."
    if options.period is not None or options.session_gap is not None:
        return f"{only}: try a shorter {'`period`' if options.period else 'session_gap'}."
    example = " (such as 1d)" if result.dated else ""
    return f"{only}, since each entity is one: cut them with `period`{example} or session_gap."


def _about_onsets(result: Contrast) -> str:
    if not result.n_controls:
        return "Each record is the stretch at one onset. There are no controls: try a shorter `lookback`."
    return (
        f"Each record is the stretch at one onset. Against {counted(result.n_controls, 'control')}, "
        f"{counted(int(result.columns['significant'].sum()), 'pattern')} can be told from chance. "
        "For how long each label leads or lags, use `farpam rules`."
    )


def _about_patterns(result: Result) -> str | None:
    options = result.options
    threshold = "min_support" if options.min_count is None else "min_count"
    if result.n_records < 2:
        return None
    if len(result) == 0:
        remedies = [f"lower {threshold}"] * (result.min_count > 2)
        remedies += ["check that `include` matches a label"] * bool(options.include)
        remedies += ["`exclude` less"] * bool(options.exclude)
        remedy = " or ".join(remedies) or "check that `event` names the column of labels"
        return f"No label is in {result.min_count:,} of the {result.n_records:,} records: {remedy}."
    if len(result.tree.level_starts) == 2 and result.max_length != 1 and options.top is None:
        remedies = [f"a lower {threshold}"] * (result.min_count > 2)
        remedies += ["a longer `window`"] * (options.window is not None)
        remedies += ["a longer max_gap"] * (options.max_gap is not None)
        return f"No sequence of two events is frequent: try {' or '.join(remedies) or 'longer records'}."
    return None


def about_filters(answer: Answer) -> list[str]:
    """Sentences on filters that name no label, that come after `top`, or that leave nothing."""
    sentences = unmatched_filters(answer.whole, answer.options)
    is_filtered = answer.n_matching + answer.n_folded < len(answer.whole) and not answer.options.unfold
    if answer.whole.options.top and is_filtered:
        sentences.append("The filters choose among the `top` patterns. For the best that pass, use `limit`.")
    if sentences or answer.n_matching or len(answer.whole) == 0:
        return sentences
    longest = int(answer.whole.lengths.max())
    if longest < (answer.options.min_length or 0):
        return [f"The longest pattern has {counted(longest, 'event')}: lower min_length."]
    return ["No pattern passes the filters: leave one out, or mine with a lower threshold."]
