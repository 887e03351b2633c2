"""The strict hold-out: also leave out a word's hyponyms and the concepts that mention it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from wordsight import wordnet
from wordsight.errors import InvalidInput
from wordsight.vectors.words import word_key

_TOKEN = re.compile(r"[^\W_]+")


def read_hyponyms(path: Path) -> dict[str, list[str]]:
    """Each parent's children, from lines of two WordNet ids, as ImageNet's wordnet.is_a.txt."""
    children = defaultdict(list)
    for line in path.read_text(encoding="utf-8", errors="replace").lower().splitlines():
        if len(ids := wordnet.WNID.findall(line)) == 2:
            children[ids[0]].append(ids[1])
    if not children:
        raise InvalidInput(
            f"{path} has no line of a parent's and a child's WordNet id, such as "
            '"n02084071 n02085374".'
        )
    return dict(children)


def descendants(concepts: Iterable[str], children: dict[str, list[str]]) -> set[str]:
    found: set[str] = set()
    waiting = list(concepts)
    while waiting:
        new = set(children.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def mentions(words: Sequence[str], concepts: Iterable[str]) -> dict[str, set[str]]:
    """For each word, the concepts with a name or definition that contains it or its plural."""
    forms = defaultdict(list)
    for word in words:
        stem = " ".join(_TOKEN.findall(word_key(word)))
        for form in {stem, f"{stem}s", f"{stem}es", re.sub("y$", "ies", stem)}:
            forms[form].append(word)
    longest = max(form.count(" ") for form in forms) + 1
    starts = {form.partition(" ")[0] for form in forms}
    found: dict[str, set[str]] = {word: set() for word in words}
    for concept in concepts:
        for text in (*wordnet.names(concept), wordnet.definition(concept)):
            tokens = _TOKEN.findall(word_key(text))
            for start in (place for place, token in enumerate(tokens) if token in starts):
                for end in range(start + 1, start + longest + 1):
                    for word in forms.get(" ".join(tokens[start:end]), ()):
                        found[word].add(concept)
    return found
