"""Reading a bundle in this process."""

from wordsight.model.model import Model

__all__ = ["Model"]
