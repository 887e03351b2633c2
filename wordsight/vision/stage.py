"""The image features stage."""

from collections.abc import Sequence

from wordsight.bundle import Version
from wordsight.errors import Outcome
from wordsight.settings import Settings
from wordsight.stages.protocols import VisionStage
from wordsight.vectors.arrays import Array
from wordsight.vision.encoder import load_encoder


class ImageEncoder(VisionStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self._encoder = load_encoder(version.vision, settings, version.joint)
        self._encoder.start()

    def encode(self, pictures: Sequence[bytes]) -> list[Outcome[Array]]:
        return self._encoder.encode(pictures, self._encoder.decode)
