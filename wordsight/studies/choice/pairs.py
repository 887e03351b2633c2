"""The second picture of each trial, and the catch trials."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from wordsight.build.pictograms import draw
from wordsight.errors import InvalidInput
from wordsight.pictures.decode import decode, thumbnail
from wordsight.settings import Settings

CATCH_TRIALS = 10
SIDE = 384

# Things that everyone can name, no two of which look alike.
PLAIN_THINGS = {
    "guitar": "🎸",
    "cow": "🐄",
    "banana": "🍌",
    "bicycle": "🚲",
    "umbrella": "☂️",
    "butterfly": "🦋",
    "key": "🔑",
    "pizza": "🍕",
    "house": "🏠",
    "scissors": "✂️",
    "elephant": "🐘",
    "strawberry": "🍓",
    "candle": "🕯️",
    "snail": "🐌",
    "tractor": "🚜",
    "mushroom": "🍄",
    "hammer": "🔨",
    "penguin": "🐧",
    "teapot": "🫖",
    "airplane": "✈️",
}


class Catch(NamedTuple):
    word: str
    correct: bytes
    wrong: bytes


def controls(
    gallery: Sequence[str], predicted: Sequence[str], rng: np.random.Generator
) -> list[str]:
    """A random control picture for each prediction, from those that no word predicts.

    Controls repeat only if there are too few. If there are none, other words' predictions are used.
    """
    if spare := sorted(set(gallery).difference(predicted)):
        return [spare[row] for row in np.resize(rng.permutation(len(spare)), len(predicted))]
    if len(gallery) < 2:
        raise InvalidInput("The gallery has one picture, and a choice needs two. Add more.")
    return [str(rng.choice([each for each in gallery if each != own])) for own in predicted]


def catch_trials(avoid: Collection[str], settings: Settings) -> list[Catch]:
    """Ten trials that nobody should miss, with words other than the items' where possible.

    They show pictograms. A gallery's picture can be hard to make out even where its label is
    right, and would then exclude attentive people.
    """
    words = sorted(PLAIN_THINGS, key=lambda word: word in avoid)
    drawn = (draw(PLAIN_THINGS[word], SIDE) for word in words)
    pictures = [
        thumbnail(decode(data, min_side=SIDE, max_pixels=settings.max_picture_pixels), SIDE)
        for data in drawn
    ]
    return list(map(Catch, words, pictures[:CATCH_TRIALS], pictures[CATCH_TRIALS:]))
