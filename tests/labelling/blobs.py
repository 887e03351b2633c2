"""Synthetic examples, and a network small enough to train in a few milliseconds."""

import numpy as np

from wordsight.labelling.examples import Examples
from wordsight.labelling.presets import Preset

SMALL = Preset((32,), 1e-2, 64, 20, 3, standardise=True)


def blobs(n_classes=8, size=100):
    random = np.random.default_rng(0)
    classes = np.repeat(np.arange(n_classes), size)
    centres = 1.3 * random.normal(size=(n_classes, 16))
    features = centres[classes] + random.normal(size=(len(classes), 16))
    targets = random.normal(size=(n_classes, 12))
    return Examples(features.astype(np.float32), classes, targets.astype(np.float32))
