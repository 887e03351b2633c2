"""Language vectors → predicted visual vectors."""

from typing import Any

import numpy as np

from wordsight.bundle import Version
from wordsight.model import loading
from wordsight.stages.protocols import MappingStage
from wordsight.stages.values import Word

from .replica import StageService


class Mapping(StageService[MappingStage]):
    name = "mapping"
    loader = loading.MAPPING

    def rehearse(self, stage: MappingStage, version: Version) -> list[Any]:
        return stage.map([Word(None, np.ones(version.manifest.text_width, np.float32))])
