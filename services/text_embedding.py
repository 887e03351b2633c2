"""Words → language vectors."""

from typing import Any

from wordsight.bundle import Version

from .replica import StageService


class TextEmbedding(StageService):
    name = "text_embedding"
    stage = "text"
    share_of_cores = 0.5

    def rehearse(self, stage: Any, version: Version) -> list[Any]:
        return stage.embed(["picture"])
