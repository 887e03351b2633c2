"""The plain way: sentence-transformers, timm, NumPy and FAISS, with a linear map, in float32.

`export` writes a bundle's gallery and a linear map to a folder, which the rest reads. As a script:
`python -m benchmarks.rivals.plain predict FOLDER WORD`, `… build PICTURES OUT` or
`… score FOLDER TABLE OUT`.
"""

import csv
import io
import json
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

TEXT = "sentence-transformers/all-MiniLM-L6-v2"
VISION = "vit_small_patch16_224.augreg_in21k"


def export(bundle: Path, folder: Path) -> None:
    import wordsight
    from wordsight.bundle.collection import read_collection

    model = wordsight.load(bundle)
    gallery = read_collection(model.version)
    language = model.version.array("experience/language")[::10].astype(np.float32)
    visual = np.array([result.vector for result in model.map(language).results])
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(
        folder / "plain.npz",
        map=np.linalg.lstsq(language, visual)[0].astype(np.float32),
        gallery=model.version.space.place(gallery.features),
    )
    pictures = model.version.table("gallery/pictures")
    rows = zip(*(pictures[name].to_pylist() for name in ("id", "path", "label")), strict=True)
    pictures = [{"id": each, "path": path, "label": label} for each, path, label in rows]
    (folder / "pictures.json").write_text(json.dumps(pictures))


def image_model(**options: Any) -> tuple[Any, Any]:
    import timm

    model = timm.create_model(VISION, pretrained=True, **options).eval()
    return model, timm.data.create_transform(**timm.data.resolve_model_data_config(model))


class Plain:
    def __init__(self, folder: str | Path) -> None:
        import faiss

        arrays = np.load(Path(folder, "plain.npz"))
        self.matrix = arrays["map"]
        self.index = faiss.IndexFlatIP(arrays["gallery"].shape[1])
        self.index.add(arrays["gallery"])
        self.pictures = json.loads(Path(folder, "pictures.json").read_text())

    @cached_property
    def text(self) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(TEXT, device="cpu")

    @cached_property
    def vision(self) -> tuple[Any, Any, list[str]]:
        from timm.data import ImageNetInfo

        return *image_model(), ImageNetInfo("imagenet-21k").label_descriptions()

    def embed(self, texts: list[str]) -> np.ndarray:
        return self.text.encode(texts, batch_size=256, show_progress_bar=False)

    def search(self, vectors: np.ndarray, k: int) -> list[list[dict[str, Any]]]:
        scores, rows = self.index.search(vectors / np.linalg.norm(vectors, axis=1)[:, None], k)
        return [
            [self.pictures[row] | {"score": score} for score, row in zip(*line, strict=True)]
            for line in zip(scores.tolist(), rows.tolist(), strict=True)
        ]

    def predict(self, texts: list[str], k: int) -> list[list[dict[str, Any]]]:
        return self.search(self.embed(texts) @ self.matrix, k)

    def features(self, data: bytes) -> Any:
        import torch
        from PIL import Image

        model, transform, _ = self.vision
        with torch.inference_mode():
            pixels = transform(Image.open(io.BytesIO(data)).convert("RGB"))[None]
            return model.forward_head(model.forward_features(pixels), pre_logits=True)

    def label(self, data: bytes, k: int) -> list[dict[str, Any]]:
        import torch

        model, _, names = self.vision
        with torch.inference_mode():
            scores, rows = model.head(self.features(data))[0].softmax(0).topk(k)
        return [{"label": names[r], "score": s} for s, r in zip(scores.tolist(), rows, strict=True)]


def build(source: str, out: str) -> None:
    """Features only, in the order of the files' names."""
    import torch
    from PIL import Image

    model, transform = image_model(num_classes=0)
    paths = sorted(Path(source).iterdir())

    def load(batch: list[Path]) -> Any:
        return torch.stack([transform(Image.open(path).convert("RGB")) for path in batch])

    loader = torch.utils.data.DataLoader(paths, batch_size=16, num_workers=2, collate_fn=load)
    with torch.inference_mode():
        np.save(out, torch.cat([model(batch) for batch in loader]).numpy())


def score(folder: str, table: str, out: str) -> None:
    """Batched by hand: sentence-transformers sorts each chunk by length."""
    plain = Plain(folder)
    with Path(table).open(newline="", encoding="utf-8") as file:
        words = [row["word"] for row in csv.DictReader(file)]
    with Path(out).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["word", "rank", "id", "path", "label", "score"])
        for start in range(0, len(words), 10_000):
            chunk = words[start : start + 10_000]
            for word, matches in zip(chunk, plain.predict(chunk, 10), strict=True):
                writer.writerows((word, rank, *m.values()) for rank, m in enumerate(matches, 1))


def predict(folder: str, word: str) -> None:
    print(json.dumps(Plain(folder).predict([word], 10)))


if __name__ == "__main__":
    {"build": build, "predict": predict, "score": score}[sys.argv[1]](*sys.argv[2:])
