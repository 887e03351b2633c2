"""The recipe that CONTRIBUTING.md shows works as it says."""

import re
import textwrap
from pathlib import Path
from unittest.mock import patch

import wordsight
from wordsight.mapping.recipes import RECIPES


def test_one_class_adds_a_recipe(gallery, folder, photos):
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"(?s)```python\n(.*?) *```", guide)
    with patch.dict(RECIPES):
        exec(textwrap.dedent(example), {})
        gallery.build(photos, recipe="nearest")
        model = wordsight.load(folder)
        (result,) = model.predict("fox", k=1, explain=True).results
    assert (model.info().recipe, result.matches[0].label) == ("nearest", "fox")
