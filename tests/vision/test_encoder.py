from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tests.vision.samples import in_three_shapes
from wordsight.build.options import DEFAULT_VISION
from wordsight.bundle import EncoderSpec
from wordsight.errors import InvalidInput, UnreadablePicture
from wordsight.settings import Settings
from wordsight.storage.hub import locate
from wordsight.vectors.arrays import unit
from wordsight.vision.encoder import load_encoder
from wordsight.vision.libraries import from_timm


@pytest.fixture(scope="module")
def encoder(settings):
    return load_encoder(DEFAULT_VISION, settings)


@pytest.fixture
def exact(tmp_path_factory):
    return Settings(precision="float32", cache_dir=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def samples(pictures):
    return in_three_shapes(pictures)


def assert_same_features(encoder, pictures, theirs, least=0.995):
    ours = encoder.encode(pictures, lambda picture: picture)
    assert (unit(ours) * unit(theirs)).sum(axis=1).min() > least


def as_in_format_1(spec):
    return EncoderSpec(**spec.model_dump(exclude={"preprocessing"}))


@pytest.mark.parametrize(
    ("whole", "precision", "least"),
    [(True, "auto", 0.99), (True, "float32", 0.99999), (False, "auto", 0.995)],
)
def test_features_and_head_match_timm_in_float32(encoder, samples, whole, precision, least):
    import timm

    model = timm.create_model(f"local-dir:{locate(DEFAULT_VISION).folder}", pretrained=True).eval()
    squashed = {"crop_mode": "squash", "crop_pct": 1} if whole else {}
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | squashed)
    spec = encoder.spec if whole else as_in_format_1(encoder.spec)
    encoder = load_encoder(spec, Settings(precision=precision))
    with torch.no_grad():
        tokens = model.forward_features(torch.stack([transform(each) for each in samples]))
        features, logits = model.forward_head(tokens, pre_logits=True), model.forward_head(tokens)
    assert_same_features(encoder, samples, features, least)
    head = encoder.head()
    np.testing.assert_allclose(features.numpy() @ head.weights.T + head.bias, logits, atol=1e-3)


def test_the_default_has_one_spec_with_and_without_timm(encoder):
    """A GPU loads it through timm, and a CPU does not."""
    network = from_timm(locate(DEFAULT_VISION), centre=False)
    assert network.view.preprocessing == encoder.spec.preprocessing
    assert (network.spec, network.supervised) == (as_in_format_1(encoder.spec), encoder.supervised)


def test_a_transformers_model_matches_its_own_processor(settings, samples):
    from transformers import AutoImageProcessor, AutoModel

    encoder = load_encoder("facebook/dinov2-small", settings)
    folder = locate("facebook/dinov2-small").folder
    with torch.no_grad():
        process, model = (
            AutoImageProcessor.from_pretrained(folder),
            AutoModel.from_pretrained(folder),
        )
        squashed = {"size": {"height": 224, "width": 224}, "do_center_crop": False}
        whole, centre = (
            model(**process(samples, return_tensors="pt", **options)).pooler_output
            for options in (squashed, {})
        )
    assert_same_features(encoder, samples, whole)
    assert_same_features(load_encoder(as_in_format_1(encoder.spec), settings), samples, centre)
    assert not encoder.supervised and encoder.head() is None


@pytest.mark.parametrize(
    "options",
    [
        {"resample": 0, "image_mean": [0.1, 0.2, 0.3], "image_std": [0.3, 0.2, 0.1]},
        {"resample": 2, "do_normalize": False},
        {"resample": 3, "rescale_factor": 1 / 127.5},
    ],
)
def test_vit_mae_sees_every_patch_as_its_processor_prepares_it(options, exact, samples, tmp_path):
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.ViTMAEConfig(
        **sizes, num_hidden_layers=2, image_size=32, patch_size=8, initializer_range=0.2
    )
    model = transformers.ViTMAEModel(config).eval()
    process = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}, **options)
    model.save_pretrained(tmp_path)
    process.save_pretrained(tmp_path)
    model.config.mask_ratio = 0.0
    with torch.no_grad():
        expected = model(**process(samples, return_tensors="pt")).last_hidden_state[:, 0]
    assert_same_features(load_encoder(str(tmp_path), exact), samples, expected, 0.9999)


def test_the_ends_of_a_panorama_count_except_in_a_format_1_bundle(encoder, settings, samples):
    panoramas = [Image.new("RGB", (1200, 300), "white") for _ in range(2)]
    for panorama, left_end in zip(panoramas, samples, strict=False):
        panorama.paste(left_end.resize((300, 300)))
    first, second = unit(encoder.encode(panoramas, lambda picture: picture))
    assert first @ second < 0.9
    old = load_encoder(as_in_format_1(encoder.spec), settings)
    np.testing.assert_allclose(*old.encode(panoramas, lambda picture: picture), atol=1e-3)


def test_a_stored_spec_keeps_its_own_preprocessing(encoder, settings, samples):
    stored = encoder.spec.model_dump(mode="json")
    stored["preprocessing"]["std"] = [1, 1, 1]  # half the contrast
    reloaded = load_encoder(EncoderSpec(**stored), settings)
    faded = [picture.point(lambda level: 64 + level // 2) for picture in samples]
    assert_same_features(reloaded, samples, encoder.encode(faded, lambda picture: picture), 0.98)
    assert reloaded.spec == EncoderSpec(**stored) != encoder.spec


def test_alexnet_is_cut_at_its_second_wide_layer(settings, samples, tmp_path, monkeypatch):
    """With random weights, laid where torchvision keeps its downloads."""
    from torchvision import models

    torch.manual_seed(0)
    model, weights = models.alexnet().eval(), models.AlexNet_Weights.IMAGENET1K_V1
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(model.state_dict(), tmp_path / "hub/checkpoints" / Path(weights.url).name)
    with torch.no_grad():
        squashed = weights.transforms(resize_size=224)
        squares = [each.resize((224, 224), Image.Resampling.BILINEAR) for each in samples]
        maps = model.avgpool(model.features(torch.stack(list(map(squashed, squares)))))
        expected = model.classifier[:6](maps.flatten(1))
    assert expected.shape[1] == 4096
    assert_same_features(load_encoder("torchvision/alexnet", settings), samples, expected)


def test_one_bad_picture_spares_the_rest_of_its_batch(encoder, pictures):
    files = [path.read_bytes() for path in sorted(pictures.glob("face/*.png"))]
    *features, error = encoder.encode([*files, b"not a picture"], encoder.decode)
    assert isinstance(error, UnreadablePicture)
    alone = [encoder.encode([file], encoder.decode)[0] for file in files]
    np.testing.assert_array_equal(features, alone)


def test_a_text_model_is_refused_as_an_image_encoder(settings):
    with pytest.raises(InvalidInput, match="not an image encoder"):
        load_encoder("sentence-transformers/all-MiniLM-L6-v2", settings)
