"""Finds names in text by keyed hashes of their words, so that the names themselves need not be kept.

Letter case, escapes and the marks between the words make no difference.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from string import digits
from urllib.parse import unquote

#: Stands for a word or a file's name in which a name was found.
MASK = "(forgotten)"
#: A number with fewer digits is as likely to be part of a date or a time, and is not looked for in text.
_LEAST_DIGITS = 5
_WORD = re.compile(r"[^\W_]+")
#: A run of backslash escapes, as JSON and Python write them.
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[\\nrt])+")
#: Characters that were struck out as NUL, with the rest of the word or the file's name around them.
_STRUCK_OUT = re.compile(r"""(?<![^\s/'"])[^\s/'"\0]*\0[^\s/'"]*""")

Digest = Callable[[str], bytes]


def hashed_words(name: str, digest: Digest) -> list[tuple[bytes, int]]:
    """What `Mentions` needs to find a name: for each spelling, the hash of its words and their number."""
    hashes = []
    for spelling in (unicodedata.normalize("NFKC", name), _unescaped(name)):
        words = _WORD.findall(spelling)
        if words:
            hashes.append((digest(_phrase(words).casefold()), len(words)))
    return hashes


class Mentions:
    """Looks for the names of which `hashed_words` gave these hashes."""

    def __init__(self, hashes: Sequence[tuple[bytes, int]], digest: Digest) -> None:
        self._digest = digest
        self._hashes = {hashed for hashed, _ in hashes}
        self._word_counts = {n_words for _, n_words in hashes}

    def is_whole(self, text: str) -> bool:
        """Whether the text is one of the names, and nothing more."""
        words = _WORD.findall(_unescaped(text))
        return len(words) in self._word_counts and self._is_name(words)

    def is_in(self, text: str) -> bool:
        """Whether any of the names is somewhere in the text."""
        return next(self._find(_unescaped(text)), None) is not None

    def masked(self, text: str) -> str:
        """The text with MASK in place of each name."""
        plain = _unescaped(text)
        found = list(self._find(plain))
        if not found:
            return text
        # Names may overlap, so all are struck out first, in a way that moves no other character.
        for start, end in found:
            plain = plain[:start] + "\0" * (end - start) + plain[end:]
        return _STRUCK_OUT.sub(MASK, plain)

    def _find(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each name starts and ends."""
        matches = list(_WORD.finditer(text))
        words = [match.group() for match in matches]
        for n_words in self._word_counts:
            for first in range(len(words) - n_words + 1):
                if self._is_mention(words[first : first + n_words]):
                    yield matches[first].start(), matches[first + n_words - 1].end()

    def _is_mention(self, words: list[str]) -> bool:
        joined = "".join(words)
        if joined.isdecimal() and len(joined) < _LEAST_DIGITS:
            return False
        if self._is_name(words):
            return True
        # Where a newline was lost, a name comes straight after the time that ended the row before.
        after_time = words[0].lstrip(digits)
        if not after_time or after_time == words[0]:
            return False
        return self._is_name([after_time, *words[1:]])

    def _is_name(self, words: Iterable[str]) -> bool:
        phrase = _phrase(words)
        spellings = {phrase.casefold(), phrase}  # 0.1.0 hashed the words in their own letter case
        return any(self._digest(spelling) in self._hashes for spelling in spellings)


def _phrase(words: Iterable[str]) -> str:
    """The text that is hashed. The NUL keeps it apart from all else that the store hashes."""
    return "\0" + " ".join(words)


def _unescaped(text: str) -> str:
    """Undoes the escapes of JSON, Python, URLs and XML, and makes look-alike characters the same."""
    text = _ESCAPES.sub(_escaped_characters, text)
    text = html.unescape(unquote(text))
    return unicodedata.normalize("NFKC", text)


def _escaped_characters(escapes: re.Match[str]) -> str:
    """JSON writes some characters as two halves, which a round trip through UTF-16 puts together."""
    halves = escapes.group().encode().decode("unicode_escape")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
