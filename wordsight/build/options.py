"""How a bundle is built. It keeps its options, so a later build needs only those that change."""

import json
from typing import Any, Self

from pydantic import Field

from wordsight.bundle import Draft, Version
from wordsight.display.choices import Recipe
from wordsight.requests import Checked

DEFAULT_TEXT = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_VISION = "timm/vit_small_patch16_224.augreg_in21k"

_FILE = "build/options"


class BuildOptions(Checked):
    labels: str | None = Field(default=None, description='"folders", or a table\'s path.')
    per_label: int | None = Field(default=None, ge=1, description="Take at most this many a label.")
    thumbnail_size: int = Field(default=384, ge=16, le=4096)
    credit: str | None = None

    recipe: Recipe = "blend"
    seed: int = Field(default=0, ge=0, lt=2**32)
    hold_out: tuple[str, ...] = ()
    vocabulary: tuple[str, ...] = ()
    min_pictures: int = Field(default=100, ge=1)
    max_pictures: int = Field(default=200, ge=1)

    @classmethod
    def stored(cls, draft: Draft | Version) -> Self:
        return (
            cls.model_validate_json(draft.path(_FILE).read_bytes()) if draft.has(_FILE) else cls()
        )

    def store(self, draft: Draft) -> None:
        document = json.dumps(self.model_dump(), sort_keys=True)
        draft.put(_FILE, "json", lambda path: path.write_text(document, encoding="ascii"))

    def for_learning(self) -> dict[str, Any]:
        """The options that the mapping depends on."""
        return self.model_dump(exclude={"labels", "per_label", "thumbnail_size", "credit"})
