"""What all plots share. Matplotlib is an extra, so this does not import it."""

from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from farpam.table.text import visible
from farpam_core.errors import FarpamError, OptionError
from farpam_core.messages import Message

_ENDINGS = (".png", ".svg", ".pdf")
DOTS_PER_INCH = 150


def check_plot(path: str | PathLike[str] | None) -> None:
    """Raises a FarpamError if no plot can be drawn, or saved under this name."""
    if path is not None and Path(path).suffix.lower() not in _ENDINGS:
        endings = Message.verbatim(", ".join(_ENDINGS))
        raise OptionError("`plot` must end in one of {endings}, not {path!r}", endings=endings, path=path)
    if find_spec("matplotlib") is None:
        raise FarpamError("a plot needs Matplotlib", "install it, or farpam's extra 'plot'")


def as_plot_text(text: str) -> str:
    """Matplotlib takes what is between dollar signs for a formula, and SVG cannot hold control characters."""
    return visible(text).replace("$", r"\$")
