"""Image encoders from timm, transformers and torchvision, which run in torch."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn

from wordsight import wordnet
from wordsight.bundle.encoders import EncoderSpec, Preprocessing
from wordsight.devices import Device
from wordsight.errors import InvalidInput, Unavailable
from wordsight.storage.hub import Located
from wordsight.towers.model import INTERPOLATIONS
from wordsight.vision.in_torch import TorchForward
from wordsight.vision.network import Forward, Network, imagenet_head
from wordsight.vision.shortcuts import keep_only_class_token, suit_cpu_bfloat16
from wordsight.vision.views import View


def from_timm(found: Located, *, centre: bool) -> Network:
    """With `centre`, here and below, the view is the central square of format 1 bundles."""
    import timm

    model = timm.create_model(f"local-dir:{found.folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    classifier = model.get_classifier()
    supervised = model.num_classes > 0
    is_imagenet = isinstance(classifier, nn.Linear) and not model.pretrained_cfg.get("label_names")
    width = getattr(model, "head_hidden_size", model.num_features)
    model.reset_classifier(0)
    keep_only_class_token(model)
    rows, columns = config["input_size"][1:]
    preprocessing = Preprocessing(
        size=(columns, columns if centre else rows),
        mean=config["mean"],
        std=config["std"],
        interpolation=config["interpolation"],
    )
    return Network(
        EncoderSpec(kind="timm", name=found.name, revision=found.revision, width=width),
        View(preprocessing, int(columns / config["crop_pct"]) if centre else None),
        partial(_start, model),
        supervised,
        partial(_head, classifier if is_imagenet else None),
    )


class _Pooled(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        kind, inputs = self.model.config.model_type, {"pixel_values": pixels}
        if kind == "vit_mae":
            # It sorts the patches by this noise, which is random unless given.
            order = torch.arange(
                self.model.embeddings.patch_embeddings.num_patches, device=pixels.device
            )
            inputs["noise"] = order.expand(len(pixels), -1)
        output = self.model(**inputs)
        # A plain ViT's pooler is often untrained; its class token is the feature.
        if kind.startswith(("vit", "deit")):
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)


def from_transformers(found: Located, *, centre: bool) -> Network:
    import transformers

    transformers.logging.disable_progress_bar()
    # Left unset, transformers offers to run a model's own code, and waits for an answer.
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    processor = transformers.AutoImageProcessor.from_pretrained(found.folder, **safely)
    model = transformers.AutoModel.from_pretrained(found.folder, dtype=torch.float32, **safely)
    if model.config.model_type == "vit_mae":
        model.config.mask_ratio = 0.0  # as trained, it hides three quarters of the picture
    view = _central_square(processor) if centre else View(_preprocessing_of(processor))
    module = _Pooled(model).eval()
    with torch.inference_mode():
        width = module(torch.zeros(1, 3, *reversed(view.preprocessing.size))).shape[1]
    return Network(
        EncoderSpec(kind="transformers", name=found.name, revision=found.revision, width=width),
        view,
        partial(_start, module),
        any("Classification" in each for each in model.config.architectures or ()),
    )


def _preprocessing_of(processor: Any) -> Preprocessing:
    """Processors have many options, so their net effect is measured on plain pictures."""
    plain = [Image.new("RGB", (256, 256), colour) for colour in ("black", "white", "red")]
    pixels = processor(plain, return_tensors="pt").pixel_values
    black, white, red = pixels[:, :, 0, 0].double()
    if not torch.allclose(red, torch.cat([white[:1], black[1:]]), atol=1e-3):
        raise ValueError("its processor reorders or mixes the colours")
    std = 1 / (white - black)
    return Preprocessing.model_validate(
        {
            "size": (pixels.shape[3], pixels.shape[2]),
            # Rounded, so that every machine records the same numbers.
            "mean": [float(f"{each:.5g}") + 0 for each in -black * std],
            "std": [float(f"{each:.5g}") for each in std],
            "interpolation": INTERPOLATIONS[processor.resample],
        }
    )


def _central_square(processor: Any) -> View:
    resize = processor.size.get("shortest_edge") or processor.size["height"]
    side = processor.crop_size["height"] if getattr(processor, "do_center_crop", None) else resize
    preprocessing = Preprocessing(
        size=(side, side),
        mean=processor.image_mean,
        std=processor.image_std,
        interpolation="bilinear" if processor.resample == 2 else "bicubic",
    )
    return View(preprocessing, resize)


def from_torchvision(name: str, *, centre: bool) -> Network:
    """AlexNet or a VGG, cut at the second 4,096-wide layer."""
    from torchvision import models

    architecture = name.partition("/")[2]
    offered = models.list_models(include=["alexnet", "vgg*"])
    if architecture not in offered:
        raise InvalidInput(f"{name} is not offered. After torchvision/ name one of {offered}.")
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
    preprocessing = Preprocessing(
        size=transform.crop_size * 2,
        mean=transform.mean,
        std=transform.std,
        interpolation=transform.interpolation.value,
    )
    return Network(
        EncoderSpec(kind="torchvision", name=name, revision=weights.name, width=4096),
        View(preprocessing, transform.resize_size[0] if centre else None),
        partial(_start, model),
        True,
        partial(_head, classifier),
    )


def _start(module: nn.Module, view: View, device: Device) -> Forward:
    module.eval().requires_grad_(False).to(device.name, device.dtype)
    if device.dtype == torch.bfloat16:
        suit_cpu_bfloat16(module)
    return TorchForward(module, view, device)


def _head(classifier: nn.Linear | None) -> wordnet.Head | None:
    if classifier is None:
        return None
    bias = None if classifier.bias is None else classifier.bias.detach().numpy()
    return imagenet_head(classifier.weight.detach().numpy(), bias)
