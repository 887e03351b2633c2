"""Visual vectors → the nearest pictures."""

from typing import Any

import numpy as np

from wordsight.bundle import Version
from wordsight.requests import Search

from .replica import StageService


class Retrieval(StageService):
    name = "retrieval"
    stage = "retrieval"

    def rehearse(self, stage: Any, version: Version) -> list[Any]:
        return stage.search([(np.ones(version.manifest.vision.width, np.float32), False, Search())])
