"""Superordinates: groups of classes that share one coarse label."""

import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from wordsight import wordnet
from wordsight.errors import InvalidInput
from wordsight.tables import read_table

log = logging.getLogger(__name__)

# A group's name → its members, as places in the list of classes.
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
    """The paper's five superordinates, as far as these classes belong to them."""
    wnids = wordnet.head_wnids(1000) or []
    pairs = [(wnids[n], name) for name, runs in _PAPER.items() for run in runs for n in run]
    return _matched(pairs, concepts)[0]


def read_groups(path: Path, concepts: Sequence[str]) -> Groups:
    """A table of class and group. Rows for classes that the gallery lacks are passed over."""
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
    """Each class's label, once the members of a group take the group's name."""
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
    """The groups, and the members that match no class by its given or its shown label."""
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
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
