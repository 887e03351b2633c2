"""Visual vectors → meanings and labels."""

from typing import Any

import numpy as np

from wordsight.bundle import Version

from .replica import StageService


class Labelling(StageService):
    name = "labelling"
    stage = "labelling"

    def rehearse(self, stage: Any, version: Version) -> list[Any]:
        return stage.label([(np.ones(version.manifest.vision.width, np.float32), 1, False)])
