"""Both experiments over the grid of β, groups and seeds. Each model is one chunk."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from wordsight.cluster.chunks import run_chunks
from wordsight.devices import choose_device
from wordsight.display.progress import progress
from wordsight.labelling.examples import Examples, split
from wordsight.labelling.groups import Groups
from wordsight.labelling.presets import BETAS, Preset
from wordsight.labelling.training import read, train
from wordsight.settings import Settings
from wordsight.storage.files import read_arrow
from wordsight.studies.labelling import measures

Row = dict[str, Any]


class Run(NamedTuple):
    seed: int
    group: str | None  # None: every class has its own label
    beta: float


class Grid(NamedTuple):
    examples: Examples
    groups: Groups
    preset: Preset
    seeds: range
    betas: Sequence[float] = BETAS

    def runs(self) -> list[Run]:
        """Seeds vary slowest, so that asking for more of them keeps the finished models."""
        return [
            Run(seed, group, beta)
            for seed in self.seeds
            for group in (None, *self.groups)
            for beta in self.betas
        ]

    def labels(self, group: str | None) -> list[str]:
        members = set() if group is None else set(self.groups[group])
        return ["group" if n in members else str(n) for n in range(len(self.examples.targets))]

    def digest(self) -> str:
        """Names the folder of saved models. Grids share it only if their n-th runs are the same."""
        plan = [self.groups, self.preset, self.seeds.start, list(self.betas)]
        digest = xxhash.xxh3_64(json.dumps(plan).encode())
        for array in self.examples:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def sweep(
    grid: Grid, folder: Path, settings: Settings, ray_address: str | None = None
) -> list[Row]:
    """A row for each model. Models that `folder` already holds are not trained again."""
    runs = grid.runs()
    folder = folder / f"{grid.digest()}-{settings.precision}"
    results: dict[Run, Row] = {}
    with progress("Models", len(runs)) as advance:
        parts = run_chunks(partial(_worker, grid, settings), runs, folder, ray_address)
        for run, part in zip(runs, parts, strict=True):
            [results[run]] = read_arrow(part).to_pylist()
            advance(1)
    return [_row(grid, run, results) for run in runs]


def geometry(grid: Grid, semantic: np.ndarray[Any, Any], classes: np.ndarray[Any, Any]) -> Row:
    """The study's measures, from the semantic vectors of held-out pictures."""
    vectors = measures.class_vectors(semantic, classes)
    return {
        "rsa": measures.rsa(vectors, grid.examples.targets),
        "distance": measures.mean_distance(vectors),
        "ratios": [measures.ratio(vectors, members) for members in grid.groups.values()],
    }


def _worker(grid: Grid, settings: Settings) -> Callable[[Run], pa.Table]:
    device = choose_device(settings)
    examples = grid.examples

    def measure(run: Run) -> pa.Table:
        parts, labels = split(examples.classes, run.seed), grid.labels(run.group)
        trained = train(
            examples, parts, labels, beta=run.beta, preset=grid.preset, seed=run.seed, device=device
        )
        reading = read(trained, examples, parts.held_out, labels, device)
        result = geometry(grid, reading.semantic, examples.classes[parts.held_out])
        result |= {"accuracy": reading.accuracy, "epochs": trained.epochs, "device": device.name}
        return pa.Table.from_pylist([result])

    return measure


def _row(grid: Grid, run: Run, results: dict[Run, Row]) -> Row:
    result = results[run]
    size = ratio = control = None
    if run.group is not None:
        place = list(grid.groups).index(run.group)
        size, ratio = len(grid.groups[run.group]), result["ratios"][place]
        control = results[run._replace(group=None)]["ratios"][place]
    return {
        "experiment": "fine" if run.group is None else "coarse",
        "group": run.group,
        "group_size": size,
        "beta": run.beta,
        "seed": run.seed,
        "rsa": result["rsa"],
        "distance": result["distance"],
        "ratio": ratio,
        "fine_ratio": control,
        **{name: result[name] for name in ("accuracy", "epochs", "device")},
    }
