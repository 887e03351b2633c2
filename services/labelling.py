"""Visual vectors → meanings and labels."""

from typing import Any

import numpy as np

from wordsight.bundle import Version
from wordsight.model import loading
from wordsight.stages.protocols import LabellingStage
from wordsight.stages.values import Sight

from .replica import StageService


class Labelling(StageService[LabellingStage]):
    name = "labelling"
    loader = loading.LABELLING

    def rehearse(self, stage: LabellingStage, version: Version) -> list[Any]:
        return stage.label([Sight(np.ones(version.manifest.feature_width, np.float32), 1, False)])
