"""The sizes of labeller, and the paper's levels of labelling pressure."""

from typing import Literal, NamedTuple

from wordsight.errors import InvalidInput

BETAS = (0.0, 0.1, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0)
DEFAULT_BETA = 1.0
MAX_BETA = 1000.0
SELF_SUPERVISED = "facebook/dinov2-small"

PresetName = Literal["quick", "paper"]


class Preset(NamedTuple):
    hidden: tuple[int, ...]
    learning_rate: float
    batch: int
    max_epochs: int
    patience: int
    weight_decay: float = 0.0  # decoupled, as in AdamW
    # Centre the features and give them unit variance, so that one learning rate suits any encoder.
    standardise: bool = False
    # Steps in an epoch. A small gallery is repeated to reach it, or training would stop too soon.
    min_steps: int = 1
    # After measuring, train again on every picture and serve that second network.
    refit: bool = False


PRESETS: dict[PresetName, Preset] = {
    "quick": Preset(
        (1024,), 2e-3, 256, 100, 3, weight_decay=0.3, standardise=True, min_steps=10, refit=True
    ),
    "paper": Preset((4096, 4096), 3e-5, 128, 500, 5),
}


def check_beta(beta: float) -> None:
    if not 0 <= beta <= MAX_BETA:
        raise InvalidInput(f"β must lie between 0 and {MAX_BETA:g}, and {beta:g} does not.")
