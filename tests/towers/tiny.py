"""Small joint models with random weights, and what transformers makes of their inputs."""

import string

import torch
import transformers
from PIL import Image

from wordsight.vectors.arrays import unit

_LAYERS = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}


def save_clip(folder, dtype=torch.float32):
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    vocabulary = [*letters, "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer({token: n for n, token in enumerate(vocabulary)}, [])
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    config = transformers.CLIPConfig(
        text_config=_LAYERS | ends | {"vocab_size": len(vocabulary), "max_position_embeddings": 21},
        vision_config=_LAYERS | {"image_size": 36, "patch_size": 8, "num_attention_heads": 4},
        projection_dim=24,
    )
    pixels = transformers.CLIPImageProcessorPil(size=36, crop_size=36)
    return _save(folder, transformers.CLIPModel, config, tokenizer, pixels, dtype)


def save_naflex(folder, dtype=torch.float32):
    vocabulary = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", *string.ascii_lowercase]
    tokenizer = transformers.Siglip2Tokenizer(
        {token: n for n, token in enumerate(vocabulary)}, add_eos_token=True, padding_side="right"
    )
    layers = _LAYERS | {"num_attention_heads": 4}
    config = transformers.Siglip2Config(
        text_config=layers | {"vocab_size": 32, "bos_token_id": 2, "eos_token_id": 1},
        vision_config=layers | {"num_patches": 16, "patch_size": 8},
    )
    pixels = transformers.Siglip2ImageProcessorPil(patch_size=8, max_num_patches=16)
    return _save(folder, transformers.Siglip2Model, config, tokenizer, pixels, dtype)


def _save(folder, kind, config, tokenizer, pixels, dtype):
    torch.manual_seed(0)
    model = kind(config)
    for parameter in model.parameters():  # so that no bias is 0, and no gain is 1
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder, max_shard_size="200KB")
    tokenizer.save_pretrained(folder)
    pixels.save_pretrained(folder)
    return str(folder)


@torch.no_grad()
def expected(folder, texts, pictures, side):
    """transformers' unit vectors of the texts and of the whole pictures, and its logit scale."""
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    length = model.config.text_config.max_position_embeddings
    ids = processor.tokenizer(
        [text.lower() for text in texts], padding="max_length", truncation=True, max_length=length
    ).input_ids
    method = Image.Resampling(processor.image_processor.resample)
    squares = [picture.resize((side, side), method) for picture in pictures]
    pixels = processor.image_processor(squares, return_tensors="pt")
    return (
        unit(model.get_text_features(torch.tensor(ids)).pooler_output),
        unit(model.get_image_features(**pixels).pooler_output),
        model.logit_scale.exp().item(),
    )
