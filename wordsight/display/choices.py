"""The names that users choose among. Nothing heavy is imported, so that --help can list them."""

from typing import Literal

Recipe = Literal["blend", "prototype", "exemplar"]
Job = Literal["predict", "fit", "compare", "label"]
