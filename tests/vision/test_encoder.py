from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from wordsight.build.options import DEFAULT_VISION
from wordsight.errors import InvalidInput, UnreadablePicture
from wordsight.storage.hub import locate
from wordsight.vectors.arrays import unit
from wordsight.vision.encoder import load_encoder


@pytest.fixture(scope="module")
def encoder(settings):
    return load_encoder(DEFAULT_VISION, settings)


@pytest.fixture(scope="module")
def samples(pictures):
    sizes = {"animal": (256, 256), "fruit": (500, 333), "vehicle": (90, 200)}
    return [
        Image.open(pictures / label / "0.png").convert("RGB").resize(size)
        for label, size in sizes.items()
    ]


def assert_same_features(encoder, pictures, theirs):
    ours = encoder.encode(pictures, lambda picture: picture)
    assert (unit(ours) * unit(theirs)).sum(axis=1).min() > 0.995


def test_features_and_head_match_timm_in_float32(encoder, samples):
    import timm

    model = timm.create_model(f"local-dir:{locate(DEFAULT_VISION).folder}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        tokens = model.forward_features(torch.stack([transform(each) for each in samples]))
        features, logits = model.forward_head(tokens, pre_logits=True), model.forward_head(tokens)
    assert_same_features(encoder, samples, features)
    head = encoder.head()
    np.testing.assert_allclose(features.numpy() @ head.weights.T + head.bias, logits, atol=1e-3)


def test_a_transformers_model_matches_its_own_processor(settings, samples):
    from transformers import AutoImageProcessor, AutoModel

    encoder = load_encoder("facebook/dinov2-small", settings)
    folder = locate("facebook/dinov2-small").folder
    with torch.no_grad():
        inputs = AutoImageProcessor.from_pretrained(folder)(samples, return_tensors="pt")
        expected = AutoModel.from_pretrained(folder)(**inputs).pooler_output
    assert_same_features(encoder, samples, expected)
    assert not encoder.supervised and encoder.head() is None


def test_alexnet_is_cut_at_its_second_wide_layer(settings, samples, tmp_path, monkeypatch):
    """With random weights, laid where torchvision keeps its downloads."""
    from torchvision import models

    torch.manual_seed(0)
    model, weights = models.alexnet().eval(), models.AlexNet_Weights.IMAGENET1K_V1
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(model.state_dict(), tmp_path / "hub/checkpoints" / Path(weights.url).name)
    with torch.no_grad():
        maps = model.avgpool(model.features(torch.stack(list(map(weights.transforms(), samples)))))
        expected = model.classifier[:6](maps.flatten(1))
    assert expected.shape[1] == 4096
    assert_same_features(load_encoder("torchvision/alexnet", settings), samples, expected)


def test_one_bad_picture_spares_the_rest_of_its_batch(encoder, pictures):
    files = [path.read_bytes() for path in sorted(pictures.glob("face/*.png"))]
    *features, error = encoder.encode([*files, b"not a picture"], encoder.decode)
    assert isinstance(error, UnreadablePicture)
    alone = [encoder.encode([file], encoder.decode)[0] for file in files]
    assert np.linalg.norm(unit(features) - unit(alone), axis=1).max() < 0.002


def test_a_text_model_is_refused_as_an_image_encoder(settings):
    with pytest.raises(InvalidInput, match="not an image encoder"):
        load_encoder("sentence-transformers/all-MiniLM-L6-v2", settings)
