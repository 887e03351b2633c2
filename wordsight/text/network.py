"""A sentence-transformers model as a torch network: run on a GPU, or converted for a CPU."""

import logging
import warnings
from pathlib import Path

import torch
import transformers
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from wordsight.errors import InvalidInput

_PROBE = "Dog"


class SentenceNetwork(torch.nn.Module):
    """Token ids and mask → the pooled vector, before the model's own normalising step."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()
        try:
            model = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
            self.tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
            expected = model.encode([_PROBE], convert_to_tensor=True, show_progress_bar=False)
        except Exception as error:  # transformers has no common error class
            raise InvalidInput(f"{folder} is not a sentence-transformers model: {error}") from error
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(model.max_seq_length)
        self.steps = torch.nn.Sequential(*(s for s in model if type(s).__name__ != "Normalize"))
        self.facts = {
            "width": model.get_embedding_dimension(),
            "padding": model.tokenizer.pad_token_id or 0,
            "unknown": model.tokenizer.unk_token_id,
        }
        self.float().eval().requires_grad_(False)
        prompt = model.prompts.get(model.default_prompt_name) or ""
        ids = torch.tensor([self.tokenizer.encode(prompt + _PROBE).ids])
        if torch.cosine_similarity(self(ids, torch.ones_like(ids)), expected.float()) < 0.995:
            raise InvalidInput(
                f"The model in {folder} does more to a text than add a prompt and tokenise it, "
                "and Wordsight would give other vectors. Choose another model."
            )

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.steps({"input_ids": ids, "attention_mask": mask})["sentence_embedding"]

    def export(self, target: Path) -> None:
        """Write the network as ONNX. Weights of over 1.5 GB go in a file beside it."""
        ids = torch.full((2, 7), 5)
        shape = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                self,
                (ids, torch.ones_like(ids)),
                input_names=["ids", "mask"],
                dynamic_shapes=(shape, shape),
                verbose=False,
            )
            assert program is not None
            program.save(target)
