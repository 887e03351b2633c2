"""Training a labeller on a bundle's stored features, and publishing it."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordsight import wordnet
from wordsight.build.targets import Targets
from wordsight.bundle import Bundle, Version
from wordsight.bundle.collection import read_collection
from wordsight.devices import choose_device
from wordsight.display.lists import some
from wordsight.display.progress import progress
from wordsight.errors import InvalidInput
from wordsight.labelling.classifier import Classifier, write_classifier
from wordsight.labelling.examples import MIN_PICTURES, Examples, split
from wordsight.labelling.groups import coarse_labels, read_groups
from wordsight.labelling.presets import (
    DEFAULT_BETA,
    PRESETS,
    SELF_SUPERVISED,
    PresetName,
    check_beta,
)
from wordsight.labelling.training import read, refit, train
from wordsight.settings import Settings, read_settings

log = logging.getLogger(__name__)


class Classes(NamedTuple):
    """A gallery's labelled pictures."""

    features: np.ndarray[Any, Any]
    classes: np.ndarray[Any, Any]
    concepts: list[str]  # one for each class, as it was given
    labels: list[str]  # and as it is shown

    def examples(self, targets: Targets) -> Examples:
        return Examples(self.features, self.classes, targets.of(self.concepts))


def train_labeller(
    bundle: str | Path,
    *,
    preset: PresetName = "quick",
    beta: float = DEFAULT_BETA,
    groups: Path | None = None,
    targets: str | None = None,
    skip_scarce: bool = False,
    seed: int = 0,
    settings: Settings | None = None,
) -> Version:
    """Publish a version with a new labeller. Its figures are in `manifest.labelling`."""
    check_beta(beta)
    settings = settings or read_settings()
    device = choose_device(settings)
    store = Bundle(bundle, settings)
    with store.writing() as draft:
        version = store.open()
        classes = read_classes(version, preset, settings, skip_scarce=skip_scarce)
        members = read_groups(groups, classes.concepts) if groups else {}
        labels = coarse_labels(classes.labels, members)
        if len(set(labels)) < 2:
            raise InvalidInput(
                f'Every picture would be labelled "{labels[0]}". A labeller needs two labels.'
            )
        space = Targets(targets, version, settings)
        examples = classes.examples(space)
        parts = split(examples.classes, seed)
        size = PRESETS[preset]
        with progress("Epochs", None) as advance:
            plan: dict[str, Any] = {"beta": beta, "preset": size, "seed": seed, "device": device}
            measured = train(examples, parts, labels, on_epoch=advance, **plan)
            served = measured
            if size.refit:
                served = refit(measured, examples, parts, labels, on_epoch=advance, **plan)
        words, vectors = space.vocabulary(classes.labels + labels)
        write_classifier(draft, Classifier(served.layers, served.labels, words, vectors))
        draft.fields["labelling"] = {
            "preset": preset,
            "beta": beta,
            "seed": seed,
            "labels": len(set(labels)),
            "groups": {name: len(each) for name, each in members.items()},
            "targets": space.spec.name,
            "targets_revision": space.spec.revision,
            "target_length": round(examples.target_length, 3),
            "epochs": measured.best_epoch,
            "training_pictures": len(examples.classes if size.refit else parts.training),
            "held_out_pictures": len(parts.held_out),
            "accuracy": round(read(measured, examples, parts.held_out, labels, device).accuracy, 4),
        }
    return store.open()


def read_classes(
    version: Version, preset: PresetName, settings: Settings, *, skip_scarce: bool = False
) -> Classes:
    """Refuses a gallery that the preset cannot learn from."""
    gallery = read_collection(version)
    members = gallery.members()
    counts = {concept: len(rows) for concept, rows in members.items()}
    if not counts:
        raise InvalidInput(
            f"{version.location} has no labelled pictures. Build it with --labels folders, "
            "or with --labels and a table."
        )
    shown = {concept: wordnet.shown_name(concept) for concept in members}
    concepts = sorted(concept for concept, count in counts.items() if count >= MIN_PICTURES)
    if scarce := sorted(counts.keys() - concepts):
        named = some([f'"{shown[each]}" ({counts[each]})' for each in scarce], 5)
        reason = (
            f"{len(scarce):,} of {len(counts):,} labels have too few pictures: {named}. "
            f"A label needs {MIN_PICTURES}: one to train on, "
            "one to decide when to stop and one to test on."
        )
        if len(concepts) < 2:
            raise InvalidInput(f"{reason} Add pictures.")
        if not skip_scarce:
            raise InvalidInput(f"{reason} Add pictures, or leave them out with --skip-scarce.")
        log.warning("%s They are left out.", reason)
    if len(concepts) < 2:
        raise InvalidInput(f'The only label is "{shown[concepts[0]]}". A labeller needs two.')
    if preset == "paper" and is_supervised(version, settings):
        raise InvalidInput(
            f"The paper preset needs features that no label has shaped, but "
            f"{version.vision.name} was trained on labels. Build a bundle with "
            f"--vision {SELF_SUPERVISED}, or use the quick preset."
        )
    rows = np.concatenate([members[concept] for concept in concepts])
    classes = np.repeat(np.arange(len(concepts)), [counts[concept] for concept in concepts])
    order = np.argsort(rows, kind="stable")
    labels = [shown[concept] for concept in concepts]
    # A joint model's features are left out, since language has already shaped them.
    return Classes(
        gallery.features[rows[order], : version.vision.width], classes[order], concepts, labels
    )


def is_supervised(version: Version, settings: Settings) -> bool:
    if version.head_weights is not None:
        return True
    from wordsight.vision.encoder import load_encoder

    return load_encoder(version.vision, settings).supervised
