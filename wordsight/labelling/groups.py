"""Superordinates: groups of classes that share one coarse label."""

import logging
from collections.abc import Sequence
from pathlib import Path

from wordsight import wordnet
from wordsight.errors import InvalidInput
from wordsight.tables import read_table
from wordsight.vectors.words import word_key

log = logging.getLogger(__name__)

# A group's name → its members, as indices into the list of classes.
Groups = dict[str, list[int]]

_CLASS_COLUMNS = ("wnid", "label", "class", "concept")

# ImageNet-1k lists its classes in WordNet's order, so each subtree is a few runs of that list.
_PAPER = {
    "reptile": [range(33, 69)],
    "amphibian": [range(25, 33)],
    "primate": [range(365, 385)],
    "bird": [range(7, 25), range(80, 101), range(127, 147)],
    "dog": [range(151, 269)],
}


def paper_groups(concepts: Sequence[str]) -> Groups:
    """The paper's five superordinates, with only the members that are among `concepts`."""
    wnids = wordnet.head_wnids(1000) or []
    pairs = [(wnids[n], name) for name, runs in _PAPER.items() for run in runs for n in run]
    return _matched(pairs, concepts)[0]


def read_groups(path: Path, concepts: Sequence[str]) -> Groups:
    """Read a table of classes and their groups. Classes that the gallery lacks are skipped."""
    table = read_table(path, expect=[*_CLASS_COLUMNS, "group"])
    hint = "A table of groups has the columns label (or wnid) and group."
    member = table.index(*_CLASS_COLUMNS, hint=hint)
    group = table.index("group", "superordinate", hint=hint)
    groups, absent = _matched([(row[member], row[group].strip()) for row in table], concepts)
    if not groups:
        raise InvalidInput(
            f"{table.name} puts none of the gallery's labels in a group. "
            f'Name them as the gallery does, such as "{concepts[0]}".'
        )
    if absent:
        log.warning(
            "%s: the gallery lacks %d of its labels, such as %r.",
            table.name,
            len(absent),
            absent[0],
        )
    return groups


def coarse_labels(labels: Sequence[str], groups: Groups) -> list[str]:
    """Each class's label, or its group's name if it is in a group."""
    taken: dict[int, str] = {}
    for name, members in groups.items():
        for member in members:
            if taken.setdefault(member, name) != name:
                raise InvalidInput(
                    f'"{labels[member]}" is in two groups, "{taken[member]}" and "{name}". '
                    "A picture has one label, so keep it in one."
                )
    return [taken.get(place, label) for place, label in enumerate(labels)]


def _matched(pairs: Sequence[tuple[str, str]], concepts: Sequence[str]) -> tuple[Groups, list[str]]:
    """Match (member, group) pairs to classes. Also returns the members that match no class."""
    places: dict[str, set[int]] = {}
    for place, concept in enumerate(concepts):
        for name in (concept, wordnet.shown_name(concept)):
            places.setdefault(_key(name), set()).add(place)
    spellings: dict[str, str] = {}
    groups: dict[str, set[int]] = {}
    for member, group in pairs:
        if group and _key(member) in places:
            name = spellings.setdefault(_key(group), group)
            groups.setdefault(name, set()).update(places[_key(member)])
    absent = [member for member, group in pairs if group and _key(member) not in places]
    return {name: sorted(members) for name, members in groups.items()}, absent


def _key(name: str) -> str:
    return word_key(name, "NFKC")  # so that a table's full-width letters match too
