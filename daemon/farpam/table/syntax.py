"""How each format spells a line that holds a pattern."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from farpam.table.text import formula_guard, visible
from farpam_core.data._render import Pieces
from farpam_core.pattern_text import label_text


@dataclass(frozen=True, kw_only=True)
class Syntax:
    label: Callable[[str], str]
    opening: Callable[[str], str] = lambda _: ""  #: what goes before the first label, given that label
    next_step: str = " -> "
    same_step: str = " & "
    closing: str = ""  #: what follows the last label
    fields: Callable[[Sequence[str]], str] = lambda _: ""  #: given names, a template with %s for each value
    null: str = ""  #: for a number that is missing or not finite
    end: str = "\n"

    def labels(self, labels: Sequence[str]) -> Pieces:
        """The three pieces a label that `pattern_lines` takes."""
        return Pieces(
            before + spelled
            for label in labels
            for spelled in [self.label(label)]
            for before in (self.opening(label), self.next_step, self.same_step)
        )

    def ending(self, names: Sequence[str]) -> str:
        """A template for the rest of a line."""
        return self.closing + self.fields(names) + self.end


def json_syntax(has_sets: bool, in_array: bool) -> Syntax:
    left, right = ("[", "]") if has_sets else ("", "")
    return Syntax(
        label=json.dumps,
        opening=lambda _: '{"pattern": [' + left,
        next_step=f"{right}, {left}",
        same_step=", ",
        closing=right + "]",
        fields=lambda names: "".join(f', "{name}": %s' for name in names),
        null="null",
        end="},\n" if in_array else "}\n",
    )


def _spmf_item(label: str) -> str:
    """The label as it is, or as a JSON string if it could be taken for several items, a mark or a comment."""
    is_one_item = re.fullmatch(r'[^\s"#%@<-]\S*', label) and label == visible(label)
    return label if is_one_item else json.dumps(label)


TABLE = Syntax(label=label_text)
CSV = Syntax(
    label=lambda label: label_text(label).replace('"', '""'),
    opening=lambda label: '"' + formula_guard(label_text(label) + " ->"),
    closing='"',
    fields=lambda names: ",%s" * len(names),
)
#: It has room for a count alone.
SPMF = Syntax(label=_spmf_item, next_step=" -1 ", same_step=" ", closing=" -1", fields=lambda _: " #SUP: %s")
