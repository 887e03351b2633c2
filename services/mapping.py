"""Language vectors → predicted visual vectors."""

from typing import Any

import numpy as np

from wordsight.bundle import Version

from .replica import StageService


class Mapping(StageService):
    name = "mapping"
    stage = "mapping"

    def rehearse(self, stage: Any, version: Version) -> list[Any]:
        return stage.map([(None, np.ones(version.manifest.text_width, np.float32), False)])
