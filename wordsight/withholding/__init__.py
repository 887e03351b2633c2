"""Which texts get no guessed picture, because any guess could demean the person shown."""

from wordsight.withholding.rule import Withholding

__all__ = ["Withholding"]
