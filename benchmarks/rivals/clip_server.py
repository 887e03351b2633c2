"""clip-retrieval's own server, on loopback, in its own environment. Arguments: FOLDER PORT.

CLIP ViT-B/32 has random weights, which time the same. Metadata is in Arrow, its fastest store.
"""

import json
import os
import sys
from pathlib import Path

os.environ["WANDB_MODE"] = "disabled"

import all_clip
import faiss
import flask
import numpy as np
import open_clip
import pyarrow as pa
from clip_retrieval import clip_back


def random_clip(*arguments, **options):
    model, _, preprocess = open_clip.create_model_and_transforms("ViT-B-32", pretrained=None)
    return model.eval(), preprocess, open_clip.get_tokenizer("ViT-B-32")


folder = Path(sys.argv[1], "clip")
(folder / "metadata").mkdir(parents=True, exist_ok=True)
table = pa.Table.from_pylist(json.loads((folder.parent / "pictures.json").read_text()))
with pa.ipc.new_file(str(folder / "metadata/0.arrow"), table.schema) as writer:
    writer.write_table(table)
index = faiss.IndexFlatIP(512)
index.add(np.random.default_rng(0).standard_normal((len(table), 512), dtype=np.float32))
faiss.write_index(index, str(folder / "image.index"))
(folder / "indices.json").write_text(json.dumps({"gallery": str(folder)}))

all_clip.load_clip = random_clip
run = flask.Flask.run
flask.Flask.run = lambda app, host, **options: run(app, host="127.0.0.1", **options)
clip_back(
    indices_paths=str(folder / "indices.json"),
    port=int(sys.argv[2]),
    columns_to_return=["path", "label"],
    enable_mclip_option=False,
    use_jit=False,
    use_arrow=True,
    provide_aesthetic_embeddings=False,
)
