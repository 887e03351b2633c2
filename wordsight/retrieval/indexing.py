"""Writing a gallery's index into a bundle, tuned to a measured recall."""

from collections.abc import Iterator, Mapping
from typing import Any

import faiss
import numpy as np

from wordsight import wordnet
from wordsight.bundle import Draft
from wordsight.retrieval import confidence
from wordsight.retrieval.index import Rows, coarse_index, extended, picture_rows, query_rows, search
from wordsight.retrieval.prototypes import by_typicality
from wordsight.vectors.arrays import Array
from wordsight.vectors.space import Space

EXACT_UP_TO = 50_000
RECALL, RECALL_AT, RECALL_WORDS = 0.97, 10, 256
_BLOCK = 32_768

Features = np.ndarray[Any, Any]


def write_index(draft: Draft, features: Features, space: Space, *, indexed: int | None) -> None:
    """Index the pictures' raw features.

    `indexed` is how many leading rows the draft's index already holds, or None if the space is new.
    """
    exact = len(features) <= EXACT_UP_TO
    index = None if indexed is None else faiss.read_index(str(draft.index_path))
    if index is None or exact != (coarse_index(index) is None):
        index, indexed = _empty_index(features, space, exact), None
    elif index.ntotal != indexed:
        index.reset()
    facts = {"index": "exact"} if exact else draft.fields.get("retrieval")
    # Recall is measured with mapped words, which are distributed unlike pictures.
    tuning = _Tuning(space) if indexed is None and not exact else None
    for rows in _index_rows(features[index.ntotal :], space):
        if tuning:
            tuning.see(rows, index.ntotal)
        index.add(rows)
    draft.fields["retrieval"] = tuning.tune(index) if tuning else facts
    draft.put_index(lambda path: _write(index, path))


def write_lookup(draft: Draft, picture_ids: list[str]) -> None:
    """Ids in sorted order, so that a server finds one without building a dictionary."""
    ids = np.array(picture_ids, dtype="S")
    order = np.argsort(ids)
    draft.sorted_ids, draft.sorted_id_rows = ids[order], order.astype(np.int32)


def write_typicality(
    draft: Draft, features: Features, members: Mapping[str, Rows], space: Space
) -> None:
    """Order each prototype's pictures, if the recipe answers with prototypes."""
    if (prototypes := draft.prototypes) is not None:
        groups = [members[concept] for concept in draft.prototype_concepts["concept"].to_pylist()]
        draft.typical_pictures = by_typicality(features, groups, prototypes, space).astype(np.int32)


def write_calibration(
    draft: Draft, features: Features, members: Mapping[str, Rows], space: Space
) -> None:
    """Store what matches get their confidence from. The lookup must be written first."""
    if (prototypes := draft.prototypes) is None:
        # Ids are hashes, so the lowest are a random sample that added pictures hardly change.
        sample = picture_rows(features[draft.sorted_id_rows[: confidence.SAMPLE]], space)
    else:
        some = np.random.default_rng(0).permutation(prototypes)[: confidence.SAMPLE]
        sample = extended(some, np.zeros(len(some), dtype=np.float32))
    size = len(features if prototypes is None else prototypes)
    keys = [confidence.label_keys(wordnet.names(each), rows) for each, rows in members.items()]
    draft.calibration = {
        "sample": sample,
        "baseline": np.array(confidence.Baseline.measure(sample, size, space)[1:]),
        "coefficients": np.array(
            confidence.WITH_JOINT_MODEL if draft.joint else confidence.WITHOUT_JOINT_MODEL
        ),
        "labelled": np.unique(np.concatenate([np.empty(0, np.uint64), *keys], axis=None)),
    }


def _write(index: Any, path: Any) -> None:
    # Through Python's file, a full disk is an OSError like any other.
    with path.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


def _index_rows(features: Features, space: Space) -> Iterator[Array]:
    for start in range(0, len(features), _BLOCK):
        yield picture_rows(features[start : start + _BLOCK], space)


def _empty_index(features: Features, space: Space, exact: bool) -> Any:
    width = next(_index_rows(features[:1], space)).shape[1]
    if exact:
        return faiss.IndexFlatIP(width)
    lists = int(len(features) ** 0.5)
    layout = f"IVF{lists},PQ{width // 2}x4fs,Refine(SQ8)"
    index = faiss.index_factory(width, layout, faiss.METRIC_INNER_PRODUCT)
    sample = np.random.default_rng(0).permutation(len(features))[: 64 * lists]
    index.train(np.concatenate(list(_index_rows(features[np.sort(sample)], space))))
    return index


class _Tuning:
    """Finds the exact best rows as the gallery streams past, then the fewest lists that match."""

    def __init__(self, space: Space) -> None:
        probes = space.hubs if space.probes is None else space.probes
        assert probes is not None
        words = np.random.default_rng(0).permutation(probes)[:RECALL_WORDS]
        self._queries = query_rows(words, space)
        self._best = faiss.ResultHeap(len(words), RECALL_AT, keep_max=True)

    def see(self, rows: Array, first: int) -> None:
        k = min(RECALL_AT, len(rows))
        scores, found = faiss.knn(self._queries, rows, k, faiss.METRIC_INNER_PRODUCT)
        self._best.add_result(scores, found + first)

    def tune(self, index: Any) -> dict[str, Any]:
        self._best.finalize()
        coarse = coarse_index(index)
        # Compression alone costs some recall, which no number of lists wins back.
        ceiling = self._recall(index, coarse.nlist)
        coarse.nprobe, recall = 1, 0.0
        while recall < min(RECALL, ceiling - 0.005):
            coarse.nprobe = min(coarse.nlist, int(coarse.nprobe * 1.3) + 1)
            recall = self._recall(index, coarse.nprobe)
        return {
            "index": "IVF",
            "lists": coarse.nlist,
            "lists_searched": coarse.nprobe,
            f"recall_at_{RECALL_AT}": round(recall, 3),
            "recall_measured_on": index.ntotal,
        }

    def _recall(self, index: Any, lists: int) -> float:
        found = search(index, self._queries, RECALL_AT, None, lists)[1]
        return float((found[:, :, None] == self._best.I[:, None, :]).any(axis=1).mean())
