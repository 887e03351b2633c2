"""Word lists, and finding their entries in a text. lists/en.txt describes the format."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from importlib import resources
from typing import NamedTuple

from wordsight.withholding.spelling import lowered, split, unaccented

# Where two lists hold the same word, the earlier one here decides.
KINDS = (
    "harmless",
    "added",
    "slur",
    "sexual",
    "accusation",
    "slur alone",
    "sexual alone",
    "accusation alone",
    "people",
    "group",
    "disparaging",
    "colour",
    "trait",
    "animal",
    "person",
    "link",
    "filler",
)
UNLISTED = "unlisted"
_HEADING = re.compile(r"^\[(.+)\]$", re.MULTILINE)
_COMMENT = re.compile(r"^#.*", re.MULTILINE)
_MASKED = re.compile(r"[a-z]+(?:[*#]+[a-z]*)+")


class Entry(NamedTuple):
    words: Sequence[str]
    language: str
    kind: str


class Inflections:
    """Each language's prefixes and endings, applied backwards to find a word's listed form."""

    def __init__(self) -> None:
        self.prefixes: dict[str, list[str]] = defaultdict(list)  # prefix → languages
        # inflected ending → (listed ending, language)
        self.endings: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.bases = lru_cache(maxsize=2**12)(self._bases)

    def _bases(self, word: str) -> set[tuple[str, str]]:
        """Each (form, language) of which the word could be an inflection."""
        found = set(self._without_ending(word))
        for cut in range(1, min(len(word) - 1, 10)):
            for language in self.prefixes.get(word[:cut], ()):
                found.add((word[cut:], language))
                found.update(b for b in self._without_ending(word[cut:]) if b[1] == language)
        return found

    def _without_ending(self, word: str) -> Iterator[tuple[str, str]]:
        for cut in range(max(2, len(word) - 6), len(word)):
            for listed, language in self.endings.get(word[cut:], ()):
                yield word[:cut] + listed, language


class Lexicon:
    def __init__(self, inflections: Inflections) -> None:
        self.inflections = inflections
        self.harmless_spellings: set[str] = set()
        self._entries: dict[str, list[Entry]] = defaultdict(list)  # by first word

    def add(self, phrases: Iterable[str], language: str, kind: str) -> None:
        """The phrases are in lower case, without accents."""
        for phrase in phrases:
            if words := split(phrase):
                self._entries[words[0]].append(Entry(words, language, kind))

    def tag(self, words: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
        """Cut a text into its longest entries and its unlisted words: (kind, words) for each."""
        start = 0
        while start < len(words):
            minus_length, _, rank = min(self._matches(words, start), default=(-1, False, None))
            end = start - minus_length
            yield UNLISTED if rank is None else KINDS[rank], words[start:end]
            start = end

    def unmasked(self, text: str) -> str:
        """Replace each word such as "th**f" by a slur, insult or accusation that fits it."""

        def fitting(masked: re.Match[str]) -> str:
            letters = re.sub("[*#]", ".", masked[0])
            found = re.search(f" ({letters}) ", self._maskable)
            return found[1] if found else masked[0]

        return _MASKED.sub(fitting, text) if "*" in text or "#" in text else text

    def _matches(self, words: Sequence[str], start: int) -> Iterator[tuple[int, bool, int]]:
        """A sort key for each entry that starts here: longest first, then uninflected first."""
        bases = self.inflections.bases
        for first in {words[start], *(base for base, _ in bases(words[start]))}:
            for listed, language, kind in self._entries.get(first, ()):
                given = words[start : start + len(listed)]
                if len(given) == len(listed) and all(
                    word == base or (base, language) in bases(word)
                    for word, base in zip(given, listed, strict=True)
                ):
                    yield -len(listed), given != listed, KINDS.index(kind)

    @cached_property
    def _maskable(self) -> str:
        return "".join(
            f" {words[0]} {words[0]}s "
            for entries in self._entries.values()
            for words, _, kind in entries
            if len(words) == 1 and kind.startswith(("slur", "sexual", "accusation"))
        )


@cache
def built_in() -> Lexicon:
    """Every language's lists. A text's language is not known, so all apply at once."""
    inflections = Inflections()
    lexicon = Lexicon(inflections)
    for language, heading, body in _sections():
        if heading == "harmless spelling":
            lexicon.harmless_spellings.update(split(body))
            continue
        items = unaccented(body).replace("\n", ",").split(",")
        if heading == "prefixes":
            for prefix in split(" ".join(items)):
                inflections.prefixes[prefix].append(language)
        elif heading == "endings":
            for listed, inflected in (item.strip().split(">") for item in items if item.strip()):
                inflections.endings[inflected].append((listed, language))
        else:
            lexicon.add(items, language, heading)
    return lexicon


def _sections() -> Iterator[tuple[str, str, str]]:
    for file in sorted(resources.files(__package__).joinpath("lists").iterdir(), key=str):
        _, *parts = _HEADING.split(lowered(_COMMENT.sub("", file.read_text(encoding="utf-8"))))
        for heading, body in zip(parts[::2], parts[1::2], strict=True):
            yield file.name.removesuffix(".txt"), heading, body
