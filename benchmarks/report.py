"""Comparisons as Markdown tables and as a chart."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean


@dataclass(frozen=True)
class Comparison:
    peer: str
    workload: str
    n_patterns: int
    own_seconds: float
    peer_seconds: float | None  #: None if the peer failed or ran out of time
    verdict: str  #: "agree", or what went wrong

    @property
    def ratio(self):
        """How many times as fast farpam was. Runs whose answers differ are not compared."""
        return self.peer_seconds / self.own_seconds if self.verdict == "agree" else None


def markdown(header, rows):
    """A table whose first column is text and whose others are numbers."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *rows])


def run_parts(parser, functions):
    """Runs those that `--only` names, or all, and prints the rows. Each takes a folder and the arguments."""
    parts = {part.__name__: part for part in functions}
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in arguments.only for row in parts[name](Path(scratch), arguments)]
    print(markdown(["what", "measured"], rows))


def peer_table(comparisons):
    """The comparisons with one peer, and the geometric mean of their ratios."""
    rows = [
        [
            each.workload,
            f"{each.n_patterns:,}",
            "" if each.peer_seconds is None else f"{each.peer_seconds:.3g}",
            f"{each.own_seconds:.3g}",
            "" if each.ratio is None else f"{each.ratio:.1f}",
            each.verdict,
        ]
        for each in comparisons
    ]
    if ratios := [each.ratio for each in comparisons if each.ratio]:
        rows.append(
            [f"**geometric mean of {len(ratios)}**", "", "", "", f"**{geometric_mean(ratios):.1f}**", ""]
        )
    header = ["workload", "patterns", f"{comparisons[0].peer} (s)", "farpam (s)", "times as fast", "answers"]
    return markdown(header, rows)


def draw_chart(comparisons, path):
    """A row for each workload and a dot for each peer, at farpam's speed over the peer's."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    comparisons = [each for each in comparisons if each.ratio]
    workloads = list(dict.fromkeys(each.workload for each in comparisons))
    figure = Figure(figsize=(8, 1.8 + 0.28 * len(workloads)), layout="constrained")
    axes = figure.subplots()
    for peer, marker in zip(dict.fromkeys(each.peer for each in comparisons), "osD^vP", strict=False):
        ratios = {workloads.index(each.workload): each.ratio for each in comparisons if each.peer == peer}
        label = f"{peer}: {geometric_mean(ratios.values()):.0f} times"
        axes.scatter(ratios.values(), ratios.keys(), marker=marker, label=label, zorder=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="farpam is this many times as fast", ylim=(len(workloads) - 0.4, -0.6))
    axes.set_yticks(range(len(workloads)), workloads)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(color="0.9")
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, title="Geometric means")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "farpam"}):
        figure.savefig(path, metadata={"Date": None})
