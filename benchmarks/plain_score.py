"""What one would write without Wordsight: sentence-transformers, NumPy and FAISS, batched by hand.

python -m benchmarks.plain_score TABLE.csv MODEL.npz OUT.csv DTYPE
"""

import csv
import sys
from pathlib import Path

import faiss
import numpy as np
import torch
from sentence_transformers import SentenceTransformer

K, CHUNK, BATCH = 5, 10_000, 256


def main(table: str, model: str, out: str, dtype: str) -> None:
    saved = np.load(model)
    encoder = SentenceTransformer(str(saved["encoder"]), local_files_only=True)
    encoder.to(getattr(torch, dtype))
    matrix, ids, paths = saved["matrix"], saved["ids"].tolist(), saved["paths"].tolist()
    index = faiss.IndexFlatIP(matrix.shape[1])
    index.add(saved["gallery"])
    with Path(table).open(newline="", encoding="utf-8") as file:
        words = [row["word"] for row in csv.DictReader(file)]
    with Path(out).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["word", "rank", "id", "path", "score"])
        for start in range(0, len(words), CHUNK):
            chunk = words[start : start + CHUNK]
            predicted = encoder.encode(chunk, batch_size=BATCH, normalize_embeddings=True) @ matrix
            faiss.normalize_L2(predicted)
            scores, rows = index.search(predicted, K)
            writer.writerows(
                (word, rank, ids[row], paths[row], f"{score:.6f}")
                for word, found, values in zip(chunk, rows.tolist(), scores.tolist(), strict=True)
                for rank, (row, score) in enumerate(zip(found, values, strict=True), 1)
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
