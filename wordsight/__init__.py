"""Any word in, the picture that fits out; any picture in, a label and a meaning out."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from wordsight.errors import WordsightError

if TYPE_CHECKING:
    from wordsight.model import Model

__all__ = ["WordsightError", "load"]

# Both libraries report usage unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def load(bundle: str | os.PathLike[str] | None = None, *, device: str | None = None) -> Model:
    """Open a bundle by path or URL. With none, use WORDSIGHT_BUNDLE or else the starter."""
    from wordsight.model import Model
    from wordsight.settings import read_settings

    return Model(read_settings(bundle=bundle and os.fspath(bundle), device=device))
