"""Make the shipped vectors for the default encoders: all, or those that are named."""

import sys

import numpy as np

from wordsight.build import shipped
from wordsight.build.options import DEFAULT_JOINT, DEFAULT_VISION
from wordsight.build.pictograms import draw, pictograms
from wordsight.errors import WordsightError
from wordsight.settings import Settings
from wordsight.text.joint import JointTextEncoder
from wordsight.vision.encoder import load_encoder


def reference(settings: Settings) -> None:
    tower, texts = JointTextEncoder(DEFAULT_JOINT, settings), shipped.reference_texts()
    shipped.write("reference", [tower.spec], texts, tower.embed(texts))


def starter(settings: Settings) -> None:
    encoder = load_encoder(DEFAULT_VISION, settings, DEFAULT_JOINT)
    symbols = list(pictograms().values())
    features = encoder.encode(symbols, lambda symbol: encoder.decode(draw(symbol)))
    assert encoder.joint and not any(isinstance(each, WordsightError) for each in features)
    shipped.write("starter", [encoder.spec, encoder.joint], symbols, np.array(features))


if __name__ == "__main__":
    for make in (reference, starter):
        if make.__name__ in (sys.argv[1:] or [make.__name__]):
            make(Settings())
