"""The reference texts: a fixed, varied sample of what people ask, in several languages.

The joint recipe centres texts on them and measures hubness with them. Their vectors under the
default joint model ship with the package; `python -m wordsight.build.shipped` makes those.
"""

from collections.abc import Sequence
from functools import cache

from wordsight.build import shipped
from wordsight.build.embedding import cached
from wordsight.bundle import EncoderSpec
from wordsight.settings import Settings
from wordsight.text.joint import JointTextEncoder
from wordsight.vectors.arrays import Array, unit


def reference_vectors(joint: EncoderSpec, settings: Settings) -> tuple[Sequence[str], Array]:
    texts = shipped.reference_texts()
    vectors = shipped.read("reference", [joint], texts)
    if vectors is None:

        def embed(block: Sequence[str]) -> Array:
            return tower().embed(block)

        tower = cache(lambda: JointTextEncoder(joint.name, settings, joint.revision))
        vectors = cached(texts, [joint], embed, settings.cache_dir)
    return texts, unit(vectors)
