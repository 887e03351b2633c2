"""Pixels → visual vectors."""

from io import BytesIO
from typing import Any

from PIL import Image

from wordsight.bundle import Version

from .replica import StageService


class ImageFeatures(StageService):
    name = "image_features"
    stage = "vision"
    # Pictures may use every core, but give way to words.
    share_of_cores = 1.0
    niceness = 5

    def rehearse(self, stage: Any, version: Version) -> list[Any]:
        file = BytesIO()
        Image.radial_gradient("L").save(file, "PNG")
        return stage.encode([file.getvalue()])
