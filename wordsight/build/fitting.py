"""Bringing a draft's map and index up to date with its pictures, doing only what changed."""

from wordsight.build.files import File
from wordsight.build.learning import learn
from wordsight.build.options import BuildOptions
from wordsight.bundle import Draft
from wordsight.bundle.collection import read_collection
from wordsight.retrieval.indexing import (
    write_calibration,
    write_index,
    write_lookup,
    write_typicality,
)
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders


def fit(
    draft: Draft,
    before: list[File],
    after: list[File],
    texts: TextEncoders,
    options: BuildOptions,
    settings: Settings,
) -> None:
    """Learn the map again if the model, the labels or half of the gallery changed; then index.

    The draft holds the files `after`, with the pictures that were there `before` coming first.
    """
    gallery, base = read_collection(draft), draft.base
    old = {file.id for file in before}
    kept, count = old.intersection(gallery.ids), len(gallery.ids)
    history = draft.fields.get("build", {})
    since = history.get("since_fit", 0) + count - len(kept)
    draft.fields |= {"recipe": options.recipe, "credit": options.credit}
    if (
        base
        and draft.is_fitted
        and kept
        and base.text == texts.specs
        and BuildOptions.stored(base).for_learning() == options.for_learning()
        and since < history["fitted_on"] < 2 * count
        and _labels(before, kept) == _labels(after, kept)
    ):
        draft.fields["build"] = history | {"since_fit": since}
        if len(old) == len(kept) == count:
            if not draft.calibration:
                write_calibration(draft, gallery.features, gallery.members(), base.space)
            return
        space, indexed = base.space, len(kept)
    else:
        draft.drop_fit()
        space, indexed = learn(draft, gallery, texts, options, settings), None
        draft.fields["build"] = {"fitted_on": count, "since_fit": 0}
    write_index(draft, gallery.features, space, indexed=indexed)
    write_lookup(draft, gallery.ids)
    members = gallery.members()
    write_typicality(draft, gallery.features, members, space)
    write_calibration(draft, gallery.features, members, space)


def _labels(files: list[File], kept: set[str]) -> dict[str, set[str]]:
    """Every label, with those of its pictures that are kept."""
    labels: dict[str, set[str]] = {}
    for file in files:
        for label in file.labels:
            labels.setdefault(label, set()).update(kept.intersection([file.id]))
    return labels
