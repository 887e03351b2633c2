"""Check each GPU path against the CPU's, and time it beside eager float32 PyTorch.

Needs no Ray, FAISS or network: without --text and --vision, the encoders get random weights.
"""

import argparse
import io
import sys
import tempfile
from collections.abc import Callable
from importlib import util
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer

import wordsight
from benchmarks.timing import interleaved
from wordsight import wordnet
from wordsight.build.learning import learn
from wordsight.build.options import BuildOptions
from wordsight.bundle import Bundle, Version
from wordsight.bundle.collection import Collection
from wordsight.devices import choose_device
from wordsight.labelling.stage import Labeller
from wordsight.mapping.stage import Mapper
from wordsight.retrieval.gpu import TorchIndex
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.arrays import Array, unit
from wordsight.vision.encoder import Encoder, load_encoder

TOLERANCE = 0.01  # of a score, across precisions
WORDS = [wordnet.names(wnid)[0] for wnid in wordnet.all_ids()[::21]][:1000]
failures: list[str] = []


def random_encoders(folder: Path) -> tuple[str, str]:
    """Folders with the default encoders' shapes."""
    torch.manual_seed(0)
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = [a + b for a in letters for b in ["", *letters]]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *(f"##{p}" for p in pieces)]
    transformers.BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(
        folder / "text"
    )
    shape = {"num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
    config = transformers.BertConfig(vocab_size=len(tokens), hidden_size=384, **shape)
    transformers.BertModel(config).save_pretrained(folder / "text")
    model = timm.create_model("vit_small_patch16_224.augreg_in21k")
    timm.models.save_for_hf(model, folder / "vision", safe_serialization=True)
    return str(folder / "text"), str(folder / "vision")


def random_pictures(folder: Path) -> Path:
    folder.mkdir()
    for number, blocks in enumerate(np.random.default_rng(0).integers(0, 256, (256, 6, 8, 3))):
        Image.fromarray(blocks.astype(np.uint8)).resize((500, 375)).save(folder / f"{number}.jpg")
    return folder


def agree(name: str, first: object, second: object, tolerance: float = TOLERANCE) -> None:
    gap = float(np.abs(np.subtract(first, second)).max())
    print(f"{'ok  ' if gap <= tolerance else 'FAIL'} {name}: largest difference {gap:.5f}")
    if not gap <= tolerance:
        failures.append(name)


def race(name: str, ours: Callable[[], object], eager: Callable[[], object]) -> None:
    taken = interleaved({"ours": ours, "eager": eager}, rounds=15, warm=3)
    print(
        f"time {name}: {taken['ours'] * 1e3:.2f} ms against {taken['eager'] * 1e3:.2f} ms, "
        f"{taken['eager'] / taken['ours']:.1f}x"
    )


def cosines(vectors: Array, others: Array) -> Array:
    """Cosines after subtracting the gallery's mean, as a gallery's scores are."""
    return unit(vectors - others.mean(axis=0)) @ unit(others - others.mean(axis=0)).T


def check_text(name: str, cpu: Settings, gpu: Settings) -> tuple[TextEncoders, Array, Array]:
    on_cpu, on_gpu = (TextEncoders.create([name], None, each) for each in (cpu, gpu))
    expected, found = on_cpu.embed(WORDS), on_gpu.embed(WORDS)
    agree("text encoder", found @ expected.T, expected @ expected.T)
    eager = SentenceTransformer(name, device="cuda").float()
    for count in (1, 32, 1000):
        words = WORDS[:count]
        race(
            f"{count} words",
            lambda words=words: on_gpu.embed(words),
            lambda words=words: eager.encode(words, batch_size=len(words)),
        )
    return on_gpu, expected, found


def check_vision(
    name: str, files: list[bytes], cpu: Settings, gpu: Settings
) -> tuple[Encoder, Array]:
    on_cpu, on_gpu = (load_encoder(name, each) for each in (cpu, gpu))
    expected, found = (np.array(each.encode(files, each.decode)) for each in (on_cpu, on_gpu))
    agree("image encoder", cosines(found, expected), cosines(expected, expected))
    alone = np.array([on_gpu.encode([file], on_gpu.decode)[0] for file in files[:32]])
    agree("a picture alone", cosines(alone, found), cosines(found[:32], found), 0.002)
    eager = timm.create_model(f"local-dir:{name}", pretrained=True, num_classes=0).eval().cuda()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(eager))
    for count in (1, 16, 256):
        crops = np.zeros((count, 224, 224, 3), dtype=np.uint8)
        pixels = torch.zeros(count, 3, 224, 224)
        race(
            f"{count} decoded pictures",
            lambda crops=crops: on_gpu.forward(crops),
            lambda pixels=pixels: eager(pixels.cuda()).cpu(),
        )
    race(
        f"{len(files)} files",
        lambda: on_gpu.encode(files, on_gpu.decode),
        lambda: eager(
            torch.stack([transform(Image.open(io.BytesIO(f)).convert("RGB")) for f in files]).cuda()
        ).cpu(),
    )
    return on_gpu, expected


def learnt(
    folder: Path, text: TextEncoders, vision: Encoder, features: Array, gpu: Settings
) -> Version:
    """A bundle with a fitted map, but no search index."""
    bundle, names = Bundle(folder, gpu), [str(row) for row in range(len(features))]
    with bundle.writing(create=True) as draft:
        draft.fields |= {
            "text": [spec.model_dump() for spec in text.specs],
            "vision": vision.spec.model_dump(),
            "recipe": "blend",
            "pictures": len(names),
            "labels": 0,
        }
        draft.put_head(vision.head())
        learn(draft, Collection(features, names, []), text, BuildOptions(recipe="blend"), gpu)
    return bundle.open()


def check_search(gpu: Settings) -> None:
    rng = np.random.default_rng(0)
    rows, queries = (unit(rng.standard_normal((n, 400), np.float32)) for n in (1_000_000, 256))
    index, eager = TorchIndex(rows, choose_device(gpu)), torch.from_numpy(rows).cuda()
    allowed = np.arange(len(rows)) % 100 == 0
    exact = np.sort(queries[:16] @ rows[allowed].T)[:, :-11:-1]
    agree("filtered search", index.search(queries[:16], 10, allowed)[0], exact)
    for count in (1, 32, 256):
        batch = queries[:count]
        race(
            f"{count} searches of a million",
            lambda batch=batch: index.search(batch, 10, None),
            lambda batch=batch: [
                each.cpu() for each in (torch.from_numpy(batch).cuda() @ eager.T).topk(10)
            ],
        )


def check_whole_bundle(folder: Path, pictures: Path, text: str, vision: str, gpu: Settings) -> None:
    from wordsight.build.update import update

    update(Bundle(folder, gpu), str(pictures), gpu, recipe="blend", text=[text], vision=vision)
    on_cpu, on_gpu = (wordsight.load(folder, device=device) for device in ("cpu", "cuda"))
    found = [each.predict(WORDS, k=10).results for each in (on_cpu, on_gpu)]
    agree("predict", *([[m.score for m in r.matches or ()] for r in each] for each in found))
    print("     devices:", on_gpu.info().devices)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--text", "--vision", "--pictures"):
        parser.add_argument(option, metavar="FOLDER")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cpu = Settings(device="cpu", precision="float32", cache_dir=scratch / "cpu")
        gpu = Settings(device="cuda", cache_dir=scratch / "gpu")
        choose_device(gpu)
        print(torch.cuda.get_device_name(), "with torch", torch.__version__)
        text, vision = (given.text, given.vision) if given.text else random_encoders(scratch)
        pictures = Path(given.pictures) if given.pictures else random_pictures(scratch / "pictures")
        files = [path.read_bytes() for path in sorted(pictures.iterdir())[:256]]

        encoders, language, half = check_text(text, cpu, gpu)
        encoder, features = check_vision(vision, files, cpu, gpu)
        version = learnt(scratch / "bundle", encoders, encoder, features, gpu)
        placed, on_gpu = version.space.place(features), Mapper(version, gpu)

        def scores(mapper: Mapper, vectors: Array) -> Array:
            return (
                np.array([w.vector for w in mapper.map([(None, v, False) for v in vectors])])
                @ placed.T
            )

        together = scores(on_gpu, half)
        agree("words to scores", together, scores(Mapper(version, cpu), language))
        alone = [scores(on_gpu, encoders.embed([word]))[0] for word in WORDS[:64]]
        agree("a word alone", alone, together[:64], 0.002)
        labelled = (
            Labeller(version, s).label([(f, 3, False) for f in features]) for s in (cpu, gpu)
        )
        agree("labels", *([[x["score"] for x in r["labels"]] for r in each] for each in labelled))
        check_search(gpu)
        if util.find_spec("faiss"):
            check_whole_bundle(scratch / "whole", pictures, text, vision, gpu)
    sys.exit(f"These disagree: {', '.join(failures)}." if failures else 0)


if __name__ == "__main__":
    main()
