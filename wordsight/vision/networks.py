"""Image networks from timm, transformers and torchvision, brought to one form."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from wordsight.bundle import EncoderSpec
from wordsight.errors import InvalidInput, Unavailable, WordsightError
from wordsight.storage.hub import Located, locate
from wordsight.vision.shortcuts import keep_only_class_token

TORCHVISION = "torchvision/"


@dataclass
class Network:
    spec: EncoderSpec
    module: nn.Module  # (n, 3, side, side) → (n, width)
    classifier: nn.Linear | None  # an ImageNet head over those features
    supervised: bool
    side: int  # of the centre crop
    resize: int  # the shorter side before the crop
    mean: list[float]
    std: list[float]
    interpolation: str


def load_network(name: str, revision: str | None = None) -> Network:
    if name.startswith(TORCHVISION):
        return _torchvision(name)
    found = locate(name, revision)
    try:
        config = json.loads((found.folder / "config.json").read_bytes())
        return _timm(found) if "pretrained_cfg" in config else _transformers(found)
    except WordsightError:
        raise
    except Exception as error:  # neither library has a common error class
        raise InvalidInput(
            f"{name} is not an image encoder that timm or transformers can load: {error}"
        ) from error


def _timm(found: Located) -> Network:
    import timm

    model = timm.create_model(f"local-dir:{found.folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    classifier = model.get_classifier()
    supervised = model.num_classes > 0
    is_imagenet = isinstance(classifier, nn.Linear) and not model.pretrained_cfg.get("label_names")
    width = getattr(model, "head_hidden_size", model.num_features)
    model.reset_classifier(0)
    keep_only_class_token(model)
    side = config["input_size"][-1]
    return Network(
        EncoderSpec(kind="timm", name=found.name, revision=found.revision, width=width),
        model,
        classifier if is_imagenet else None,
        supervised,
        side,
        int(side / config["crop_pct"]),
        config["mean"],
        config["std"],
        config["interpolation"],
    )


class _Pooled(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        output = self.model(pixel_values=pixels)
        # A plain ViT's pooler is often untrained; its class token is the feature.
        if self.model.config.model_type.startswith(("vit", "deit")):
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)


def _transformers(found: Located) -> Network:
    import transformers

    transformers.logging.disable_progress_bar()
    # Left unset, transformers offers to run a model's own code, and waits for an answer.
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    processor = transformers.AutoImageProcessor.from_pretrained(found.folder, **safely)
    model = transformers.AutoModel.from_pretrained(found.folder, dtype=torch.float32, **safely)
    model.eval()
    resize = processor.size.get("shortest_edge") or processor.size["height"]
    side = processor.crop_size["height"] if getattr(processor, "do_center_crop", None) else resize
    module = _Pooled(model)
    with torch.inference_mode():
        width = module(torch.zeros(1, 3, side, side)).shape[1]
    return Network(
        EncoderSpec(kind="transformers", name=found.name, revision=found.revision, width=width),
        module,
        None,
        any("Classification" in each for each in model.config.architectures or ()),
        side,
        resize,
        processor.image_mean,
        processor.image_std,
        "bilinear" if processor.resample == 2 else "bicubic",
    )


def _torchvision(name: str) -> Network:
    """AlexNet or a VGG, cut at the second 4,096-wide layer."""
    from torchvision import models

    architecture = name.removeprefix(TORCHVISION)
    offered = models.list_models(include=["alexnet", "vgg*"])
    if architecture not in offered:
        raise InvalidInput(f"{name} is not offered. After {TORCHVISION} name one of {offered}.")
    weights = models.get_model_weights(architecture).IMAGENET1K_V1
    try:
        state = weights.get_state_dict(weights_only=True)
    except OSError as error:
        raise Unavailable(
            f"torchvision could not download the weights of {architecture}. Check the connection, "
            f"or put {Path(weights.url).name} in {torch.hub.get_dir()}/checkpoints."
        ) from error
    with torch.device("meta"):
        model = models.get_model(architecture)
    model.load_state_dict(state, assign=True)
    classifier = model.classifier.pop(-1)
    transform = weights.transforms()
    return Network(
        EncoderSpec(kind="torchvision", name=name, revision=weights.name, width=4096),
        model,
        classifier,
        True,
        transform.crop_size[0],
        transform.resize_size[0],
        transform.mean,
        transform.std,
        transform.interpolation.value,
    )
