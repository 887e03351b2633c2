"""The recipes. Importing a recipe's class here is all that it takes to offer it."""

from wordsight.mapping.recipes.base import RECIPES, Fitted, Recipe, recipe_named
from wordsight.mapping.recipes.blend import Blend as Blend
from wordsight.mapping.recipes.joint import Joint as Joint
from wordsight.mapping.recipes.paper import Exemplar as Exemplar
from wordsight.mapping.recipes.paper import Prototype as Prototype

__all__ = ["RECIPES", "Fitted", "Recipe", "recipe_named"]
