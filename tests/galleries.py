"""Small galleries that build in a moment, for tests of what a bundle keeps.

Their image encoder is a real ViT of one block with random weights, and their words are static.
"""

import io
import os

import numpy as np
import pytest
from PIL import Image

import wordsight
from tests.mapping.worlds import random_vectors, write_vectors
from wordsight.bundle import Bundle
from wordsight.settings import Settings

LABELS = ("cat", "dog", "fox")


def jpeg(number, comment=b""):
    """A picture whose pixels depend only on the number."""
    pixels = np.random.default_rng(number).integers(256, size=(4, 4, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).resize((32, 32)).save(file, "JPEG", comment=comment)
    return file.getvalue()


def write(folder, files):
    """`files` maps each path to a picture's number, or to a file's bytes."""
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(jpeg(content) if isinstance(content, int) else content)
    return folder


def matches(bundle, **options):
    """Every match that a fresh model gives, by path."""
    (result,) = wordsight.load(bundle).predict("cat", k=1000, **options).results
    return {match.path: match for match in result.matches}


def flip(path, place=-1):
    """Change one byte in a new file, since objects may be hard links or mapped."""
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.unlink()
    path.write_bytes(data)


def stored(bundle, name):
    """The path of the current version's file of that name."""
    store = Bundle(os.fspath(bundle), Settings())
    return store.root / "objects" / store.open().files[name].object


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The build options that choose the tiny encoders."""
    import timm
    import torch

    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    shape = {"img_size": 32, "depth": 1, "embed_dim": 24, "num_classes": 0}
    model = timm.create_model("vit_tiny_patch16_224", **shape)
    model.pretrained_cfg = model.pretrained_cfg | {"input_size": (3, 32, 32), "num_classes": 0}
    timm.models.save_for_hf(model, folder / "vit", model_args=shape, safe_serialization=True)
    words = write_vectors(folder / "words.txt", random_vectors([*LABELS, "picture"]))
    return {"recipe": "blend", "vision": str(folder / "vit"), "text": [words]}


@pytest.fixture
def photos(tmp_path):
    """Six pictures: cat/0.jpg, dog/1.jpg, fox/2.jpg, cat/3.jpg and so on."""
    return write(tmp_path / "photos", {f"{LABELS[n % 3]}/{n}.jpg": n for n in range(6)})


@pytest.fixture
def folder(tmp_path):
    """Where `gallery` keeps its bundle."""
    return tmp_path / "bundle"


@pytest.fixture
def gallery(folder, photos, tiny):
    built = wordsight.Gallery(folder)
    built.build(photos, labels="folders", credit="Ours", **tiny)
    return built
