"""Slurs and obscenities that WordNet uses in the names of animals, plants and things.

This is stricter than `wordsight.withholding`, which judges what a user asks: "gypsy moth" gets a
picture, but is not chosen as a label. It decides what a bundle stores, so no setting changes it.
"""

import re

_ANYWHERE = (
    "bastard|bitch|coon|fagg?ot|golliwogg?|g[iy]psy(weed|wort)?|hottentot|jap|jew(bush|fish)?|"
    "kaffir|negro|shit|squaw(bush)?|whorehouse"
)
# Harmless in a longer name, such as "wild ass" or "blue tit".
_ALONE = "ass|booby|cock|dyke|homo|jackass|mongrel|pussy|tit"
_OFFENSIVE = re.compile(rf"\b({_ANYWHERE})\b|^({_ALONE})$", re.IGNORECASE)


def is_offensive(name: str) -> bool:
    """Whether an ImageNet name is too offensive to show. Users' own labels are not checked."""
    return bool(_OFFENSIVE.search(name))
