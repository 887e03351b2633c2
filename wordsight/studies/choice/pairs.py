"""The second picture of each trial, and the catch trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordsight.errors import InvalidInput
from wordsight.model import Model
from wordsight.pictures.decode import decode, thumbnail

CATCH_TRIALS = 10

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
    "lion": "🦁",
    "chair": "🪑",
    "broom": "🧹",
    "backpack": "🎒",
    "sunglasses": "🕶️",
    "basketball": "🏀",
    "hourglass": "⌛",
    "drum": "🥁",
}


class Catch(NamedTuple):
    word: str
    correct: bytes
    wrong: bytes


def controls(
    gallery: Sequence[str], predicted: Sequence[str], rng: np.random.Generator
) -> list[str]:
    """A random picture for each prediction: no word's prediction, and each used once.

    A small gallery repeats its spare pictures, and one with none lends other words' predictions.
    """
    if spare := sorted(set(gallery).difference(predicted)):
        return [spare[row] for row in np.resize(rng.permutation(len(spare)), len(predicted))]
    if len(gallery) < 2:
        raise InvalidInput("The gallery has one picture, and a choice needs two. Add more.")
    return [str(rng.choice([each for each in gallery if each != own])) for own in predicted]


def catch_trials(model: Model, avoid: set[str]) -> tuple[list[Catch], str | None]:
    """Ten trials that nobody should miss, and the credit that their pictures need.

    A prediction may be wrong, and would then exclude attentive people. So the pictures are the
    gallery's only where its labels vouch for them, and are otherwise pictograms.
    """
    words = sorted(PLAIN_THINGS, key=lambda word: word in avoid)
    found = [
        model.predict(word, k=1, labels=word).results[0] for word in words if word not in avoid
    ]
    pictures = {each.text: model.thumbnail(each.matches[0].id) for each in found if each.matches}
    credit = None
    if len(set(pictures.values())) < max(len(pictures), CATCH_TRIALS):
        from wordsight.build.pictograms import CREDIT, draw

        drawn = {word: draw(PLAIN_THINGS[word]) for word in words[: 2 * CATCH_TRIALS]}
        limit = model.settings.max_picture_pixels
        pictures = {
            word: thumbnail(decode(data, min_side=384, max_pixels=limit), 384)
            for word, data in drawn.items()
        }
        credit = CREDIT
    files = list(pictures.values())
    # The wrong picture is a thing that is not itself asked for, where there are enough things.
    shift = min(CATCH_TRIALS, len(files) - 1)
    trials = [
        Catch(word, files[row], files[(row + shift) % len(files)])
        for row, word in enumerate(list(pictures)[:CATCH_TRIALS])
    ]
    return trials, credit
