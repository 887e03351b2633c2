"""The reference texts: a fixed, varied sample of what people ask, in several languages.

The joint recipe centres texts on them and measures hubness with them. Their vectors under the
default joint model ship with the package; `python -m wordsight.build.shipped` makes those.
"""

from collections.abc import Sequence
from pathlib import Path

from wordsight.build import shipped
from wordsight.build.embedding import cached
from wordsight.bundle import EncoderSpec
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.arrays import Array, unit


def reference_vectors(
    joint: EncoderSpec, text: TextEncoders, cache_dir: Path
) -> tuple[Sequence[str], Array]:
    def embed(block: Sequence[str]) -> Array:
        assert text.joint
        return text.joint.embed(block)

    texts = shipped.reference_texts()
    vectors = shipped.read("reference", [joint], texts)
    return texts, unit(cached(texts, [joint], embed, cache_dir) if vectors is None else vectors)
