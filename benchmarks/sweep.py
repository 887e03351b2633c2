"""Time the quick sweep beside a plain fp32 PyTorch loop, and compare it with logistic regression.

    python -m benchmarks.sweep --bundle DIR [--accuracy]

The bundle is a labelled one, such as Tiny ImageNet under facebook/dinov2-small. Both sides train
the same models, on the same batches and with the same stopping rule, and take the same measures.
"""

import argparse
import copy
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from wordsight.build.labeller import read_classes
from wordsight.build.targets import Targets
from wordsight.bundle import Bundle
from wordsight.devices import Device, choose_device
from wordsight.labelling.examples import split
from wordsight.labelling.groups import paper_groups
from wordsight.labelling.presets import BETAS, DEFAULT_BETA, PRESETS
from wordsight.labelling.ranking import Labels
from wordsight.labelling.training import epoch_order
from wordsight.settings import Settings, read_settings
from wordsight.studies.labelling.sweep import Grid, Row, Run, geometry, sweep


def plain_model(grid: Grid, run: Run, device: Device) -> Row:
    """What a PyTorch user would write: modules, autograd and AdamW, with every tensor in memory."""
    preset, examples = grid.preset, grid.examples
    parts, labels = split(examples.classes, run.seed), Labels(grid.labels(run.group))
    x = torch.tensor(examples.features, dtype=torch.float32, device=device.name)
    x -= x[parts.training].mean(0)
    x /= x[parts.training].std()
    meanings = torch.tensor(examples.targets[examples.classes], device=device.name)
    y = torch.tensor(labels.codes[examples.classes], device=device.name)

    body, width = nn.Sequential(), x.shape[1]
    for hidden in preset.hidden:
        body.extend([nn.Linear(width, hidden), nn.ReLU()])
        width = hidden
    body.append(nn.Linear(width, meanings.shape[1]))
    head = nn.Linear(meanings.shape[1], len(labels.names))
    model = nn.Sequential(body, head)
    generator = torch.Generator().manual_seed(run.seed)
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight, generator=generator)
            nn.init.zeros_(layer.bias)
    optimiser = torch.optim.AdamW(
        model.to(device.name).parameters(), preset.learning_rate, weight_decay=preset.weight_decay
    )

    def loss(rows: torch.Tensor) -> torch.Tensor:
        semantic = body(x[rows])
        meaning = nn.functional.mse_loss(semantic, meanings[rows])
        return meaning + run.beta * nn.functional.cross_entropy(head(semantic), y[rows])

    random = np.random.default_rng(run.seed)
    best, best_loss, best_epoch = model.state_dict(), math.inf, 0
    for epoch in range(1, preset.max_epochs + 1):
        order = torch.from_numpy(epoch_order(parts.training, preset, random)).to(device.name)
        for rows in order.split(preset.batch):
            optimiser.zero_grad()
            loss(rows).backward()
            optimiser.step()
        with torch.no_grad():
            validation = float(loss(torch.from_numpy(parts.validation)))
        if validation < best_loss:
            best, best_loss, best_epoch = copy.deepcopy(model.state_dict()), validation, epoch
        elif epoch - best_epoch >= preset.patience:
            break
    model.load_state_dict(best)
    with torch.no_grad():
        semantic = body(x[parts.held_out])
        accuracy = float((head(semantic).argmax(1) == y[parts.held_out]).float().mean())
    measures = geometry(grid, semantic.cpu().numpy(), examples.classes[parts.held_out])
    return measures | {"accuracy": accuracy, "epochs": epoch}


def wordsight_sweep(grid: Grid, settings: Settings) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return sweep(grid, Path(folder), settings)


def compare_speed(grid: Grid, settings: Settings) -> None:
    device = choose_device(settings)
    torch.set_num_threads(device.threads)
    sides: dict[str, Callable[[Grid], list[Row]]] = {
        "plain fp32 loop": lambda each: [plain_model(each, run, device) for run in each.runs()],
        "Wordsight": lambda each: wordsight_sweep(each, settings),
    }
    warm_up = grid._replace(groups={}, betas=[1.0], preset=grid.preset._replace(max_epochs=1))
    print(f"{len(grid.runs())} models on {device.name}, {device.threads} threads")
    seconds, results = [], []
    for name, side in sides.items():
        side(warm_up)
        start, cpu = time.perf_counter(), time.process_time()
        results.append(side(grid))
        seconds.append(time.perf_counter() - start)
        epochs = sum(row["epochs"] for row in results[-1])
        print(
            f"{name}: {seconds[-1]:.1f} s, CPU {time.process_time() - cpu:.1f} s, {epochs} epochs"
        )
    gap = max(abs(plain["rsa"] - ours["rsa"]) for plain, ours in zip(*results, strict=True))
    print(f"Speed-up: {seconds[0] / seconds[1]:.2f}×. Largest difference in RSA: {gap:.3f}")


def compare_accuracy(grid: Grid, settings: Settings) -> None:
    """Logistic regression tunes C on the validation pictures, then trains on them too."""
    from sklearn.linear_model import LogisticRegression

    x, y = grid.examples.features.astype(np.float32), grid.examples.classes

    def score(strength: float, fitted: np.ndarray, scored: np.ndarray) -> float:
        model = LogisticRegression(C=strength, max_iter=1000).fit(x[fitted], y[fitted])
        return float(model.score(x[scored], y[scored]))

    table = []
    for row in wordsight_sweep(grid._replace(groups={}, betas=[DEFAULT_BETA]), settings):
        training, validation, held_out = split(y, row["seed"])
        both = np.concatenate([training, validation])
        tuned = max((0.001, 0.01, 0.1, 1.0), key=lambda each: score(each, training, validation))
        table.append([row["accuracy"], score(1.0, both, held_out), score(tuned, both, held_out)])
    names = (f"Wordsight, β = {DEFAULT_BETA:g}", "logistic regression, C = 1", "… C tuned")
    for name, column in zip(names, np.array(table).T, strict=True):
        print(f"{name}: {column.mean():.1%} (seeds: {', '.join(f'{each:.1%}' for each in column)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", required=True)
    parser.add_argument("--groups", type=int, default=1, help="coarse groups, up to 5")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--accuracy", action="store_true", help="compare accuracy, not speed")
    options = parser.parse_args()

    settings = read_settings()
    version = Bundle(options.bundle, settings).open()
    classes = read_classes(version, "quick", settings)
    groups = [each for each in paper_groups(classes.concepts).items() if len(each[1]) > 1]
    examples = classes.examples(Targets(None, version, settings))
    seeds = range(options.seed, options.seed + options.seeds)
    grid = Grid(examples, dict(groups[: options.groups]), PRESETS["quick"], seeds, BETAS)
    (compare_accuracy if options.accuracy else compare_speed)(grid, settings)


if __name__ == "__main__":
    main()
