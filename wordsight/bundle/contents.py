"""The name and type of every file that a version stores. docs/bundle.md describes each."""

from pathlib import Path
from typing import Literal

import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle.encoders import EncoderSpec
from wordsight.bundle.files import Files
from wordsight.bundle.slots import AnyArray, ArraySlot, ArraysSlot, OptionalSlot, TableSlot

StageName = Literal["text", "vision", "mapping", "retrieval", "labelling"]

# Names, and prefixes of names.
GALLERY, TEXT, HEAD, LABELLER = "gallery/", "text/", "head/", "labelling/"
PICTURES, COPIES, PARTS = "gallery/pictures", "gallery/copies", "gallery/parts/"
INDEX, OPTIONS = "retrieval/index", "build/options"
# All that fitting a recipe and indexing derive from the other files.
FITTED = ("space/", "mapping/", "experience/", "retrieval/")
# Small files that no build could derive again.
IRREPLACEABLE = (PICTURES, COPIES, OPTIONS)

# The fields of a `Space` that are files, and those that the manifest holds.
SPACE_ARRAYS = {name: f"space/{name}" for name in ("mean", "basis", "hubs", "probes")}
SPACE_NUMBERS = ("hub_weight", "hub_neighbours", "scale_beside_joint")

READ_BY: dict[StageName, tuple[str, ...]] = {
    "text": (TEXT,),
    "vision": (),
    "mapping": ("mapping/", "experience/", TEXT),
    "retrieval": (GALLERY, "space/", "retrieval/"),
    "labelling": (LABELLER, HEAD, "experience/"),
}


class Contents(Files):
    """Typed access to the files of a version or a draft. Only a draft's can be assigned."""

    text: list[EncoderSpec]
    vision: EncoderSpec
    joint: EncoderSpec | None

    pictures = TableSlot(PICTURES)
    copies = TableSlot(COPIES)

    prototypes = OptionalSlot[AnyArray](ArraySlot("space/prototypes"))
    prototype_concepts = TableSlot("space/concepts")
    typical_pictures = ArraySlot("retrieval/typical")
    sorted_ids = ArraySlot("retrieval/ids")
    sorted_id_rows = ArraySlot("retrieval/rows")
    calibration = ArraysSlot("retrieval/calibration/")  # empty until a format 1 bundle is rebuilt

    weights = ArraysSlot("mapping/weights/")
    words = TableSlot("experience/words")
    word_vectors = ArraySlot("experience/language")
    word_hashes = ArraySlot("mapping/hashes")
    vocabulary = OptionalSlot[AnyArray](ArraySlot("mapping/vocabulary"))
    experienced_in_vocabulary = OptionalSlot[AnyArray](ArraySlot("mapping/experienced"))

    head_weights = OptionalSlot[AnyArray](ArraySlot("head/weights"))
    head_bias = ArraySlot("head/bias")
    head_concepts = TableSlot("head/concepts")

    labeller_weights = ArraysSlot("labelling/weights/")
    labeller_biases = ArraysSlot("labelling/bias/")
    labeller_labels = TableSlot("labelling/labels")
    labeller_words = TableSlot("labelling/words")
    labeller_word_vectors = ArraySlot("labelling/word_vectors")

    @property
    def feature_width(self) -> int:
        return self.vision.width + (self.joint.width if self.joint else 0)

    @property
    def listed_files(self) -> pa.Table:
        """Row n is picture n's first file. Further paths and labels follow those rows."""
        tables = [self.table(name) for name in (PICTURES, COPIES) if self.has(name)]
        return pa.concat_tables(tables) if tables else pa.table({})

    @property
    def index_path(self) -> Path:
        return self.path(INDEX)

    @property
    def is_fitted(self) -> bool:
        return self.has(INDEX)

    @property
    def options_json(self) -> bytes | None:
        return self.path(OPTIONS).read_bytes() if self.has(OPTIONS) else None

    @property
    def head(self) -> wordnet.Head | None:
        if (weights := self.head_weights) is None:
            return None
        return wordnet.Head(weights, self.head_bias, self.head_concepts["wnid"].to_pylist())

    @property
    def part_numbers(self) -> list[int]:
        return [int(name.removeprefix(PARTS)) for name in self.names(PARTS)]

    def part(self, number: int) -> pa.Table:
        return self.table(part_name(number))

    def static_file(self, position: int, kind: str) -> Path:
        """A file of the static word vectors at that position among the text encoders."""
        return self.path(f"{TEXT}{position}/{kind}")

    def static_vectors(self, position: int) -> AnyArray:
        return self.array(f"{TEXT}{position}/vectors")


def part_name(number: int) -> str:
    return f"{PARTS}{number:06d}"
