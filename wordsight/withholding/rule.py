"""The rule: from the kinds of word in a text to a reason for withholding it, or none."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from wordsight.settings import Settings, listed
from wordsight.withholding.lexicon import UNLISTED, Lexicon, built_in
from wordsight.withholding.spelling import lowered, readings, split, unaccented

REASONS = {
    "slur": "No picture is guessed for a slur or an insult.",
    "sexual": "No picture is guessed for a sexual insult or a sexual term.",
    "accusation": "No picture is guessed for an accusation against a person.",
    "group": "No picture is guessed for the name of a group of people.",
    "added": "No picture is guessed for a word that the operator has listed.",
}
_WITHHELD_ANYWHERE = ("added", "slur", "sexual", "accusation")


class Withholding:
    """Decides from word lists alone, so it gives every bundle and encoder the same verdicts."""

    def __init__(
        self, *, withhold: Sequence[str] = (), allow: Sequence[str] = (), enabled: bool = True
    ) -> None:
        self.enabled = enabled
        self._lists = built_in()
        # For the words that answers offer, which recur and are short.
        self.allows = lru_cache(maxsize=2**15)(lambda word: self.reason(word) is None)
        self._own: Lexicon | None = None
        if withhold or allow:
            self._own = Lexicon(self._lists.inflections)
            for phrases, kind in ((withhold, "added"), (allow, "harmless")):
                self._own.add((unaccented(lowered(phrase)) for phrase in phrases), "en", kind)

    @staticmethod
    def of(settings: Settings) -> "Withholding":
        return _configured(settings.withhold, settings.allow, settings.withholding)

    def reason(self, text: str) -> str | None:
        """Why the text gets no guessed picture, or None. The reason never repeats the text.

        >>> Withholding().reason("an Arab")
        'No picture is guessed for the name of a group of people.'
        >>> Withholding().reason("an Asian elephant")
        """
        if self.enabled:
            for reading in readings(self._lists.unmasked(lowered(text))):
                if category := _category(self._kinds(reading)):
                    return REASONS[category]
        return None

    def _kinds(self, text: str) -> list[str]:
        """The kind of each word or listed phrase, without the fillers."""
        spelt = split(text)
        words = [unaccented(word) for word in spelt]
        # An empty word matches no entry, so it stays in the text as an unlisted word.
        if self._own:
            own = list(self._own.tag(words))
            if any(kind == "added" for kind, _ in own):
                return ["added"]
            words = [word if kind == UNLISTED else "" for kind, part in own for word in part]
        harmless = self._lists.harmless_spellings
        words = ["" if each in harmless else word for each, word in zip(spelt, words, strict=True)]
        return [kind for kind, _ in self._lists.tag(words) if kind != "filler"]


@cache
def _configured(withhold: str, allow: str, enabled: bool) -> Withholding:
    return Withholding(withhold=listed(withhold), allow=listed(allow), enabled=enabled)


def _category(kinds: list[str]) -> str | None:
    present = set(kinds)
    for kind in _WITHHELD_ANYWHERE:
        if kind in present:
            return kind
    if {"disparaging", "people"} in map(set, pairwise(kinds)):  # "dirty Jews at the market"
        return "slur"
    others = kinds.count(UNLISTED) + kinds.count("harmless")
    if "people" in present and others <= 1 and not (others and "link" in present):
        return "group"  # "Muslims", "scheming Jews"
    if others or ("link", "animal") in pairwise(kinds):
        return None  # about something else too: "Asian elephant", "an Asian girl with a dog"
    for kind in _WITHHELD_ANYWHERE:
        if f"{kind} alone" in present:
            return kind
    if "group" in present:
        return "slur" if present & {"disparaging", "animal"} else "group"
    if present & {"link", "animal"}:  # "a man in black", "black dog"
        return None
    if "disparaging" in present and present & {"person", "trait", "colour"}:  # "ugly woman"
        return "slur"
    if "colour" in present or {"person", "trait"} <= present:  # "black man"
        return "group"
    return None
