"""Every accuracy figure of docs/recipes.md.

    python -m benchmarks.accuracy --data DIR --work DIR [--vectors vectors.bin] [PART...]

Bundles are kept in the work folder, so that no picture is encoded twice.
"""

import argparse
import os
import shutil
from pathlib import Path
from typing import Any

import wordsight
from benchmarks import abstract_words
from wordsight.build.options import DEFAULT_TEXT, DEFAULT_VISION
from wordsight.build.starter import open_bundle
from wordsight.build.update import update
from wordsight.bundle import Bundle
from wordsight.cli.output import print_table
from wordsight.model import Model
from wordsight.settings import Settings
from wordsight.studies.evaluation.study import Study, StudyOptions
from wordsight.studies.evaluation.truth import Ratings, read_ratings
from wordsight.tables import write_rows

PARTS = ("photos", "labels", "tiny", "abstract")
SELF_SUPERVISED = "facebook/dinov2-small"


class Figures:
    def __init__(self, data: Path, work: Path, vectors: Path | None) -> None:
        self.data, self.work = data, work
        self.texts = {"default": [DEFAULT_TEXT]}
        if vectors:
            self.texts["static"] = [DEFAULT_TEXT, str(vectors)]

    def photos(self) -> None:
        data = self.data
        plan = StudyOptions(
            truth=str(data / "photos-1000.csv"),
            pairs=str(data / "visual-similarity.csv"),
            is_a=data / "wordnet-is-a.txt",
        )
        for name, text in self.texts.items():
            model = self._bundle("photos", name, "photos-1000", text=text)
            _evaluate(f"photos-1000, {name}", model, plan)
            untuned = StudyOptions(pairs=self._untuned_pairs(), recipes=["blend"])
            _evaluate(f"The pairs that no setting was chosen on, {name}", model, untuned)

    def labels(self) -> None:
        table = str(self.data / "photos-1000.csv")
        starter = wordsight.load(open_bundle(Settings(bundle=None)).root)
        photos = self._bundle("photos", "labelled", "photos-1000", labels=table)
        for name, model in (("starter", starter), ("photos-1000", photos)):
            labels = sorted(
                set(model.version.table("gallery/pictures")["label"].drop_null().to_pylist())
            )
            results = model.predict(labels, k=1).results
            own = sum(bool(r.matches) and r.matches[0].label == r.text for r in results)
            share = model.version.manifest.mapping["head_share"]
            print(f"{name}: {own:,} of {len(labels):,} labels find their own; head's share {share}")

    def tiny(self) -> None:
        name, text = list(self.texts.items())[-1]
        for short, vision in (("tiny-vit", DEFAULT_VISION), ("tiny-dino", SELF_SUPERVISED)):
            source = "tiny-imagenet-200x50.tar.gz"
            model = self._bundle(
                short, name, source, text=text, labels="folders", vision=vision, per_label=15
            )
            _evaluate(f"Tiny ImageNet, {vision}, {name}", model, StudyOptions(min_pictures=15))

    def abstract(self) -> None:
        model = self._bundle("photos", "default", "photos-1000")
        abstract_words.judge(model, self.data / "concreteness.tsv", self.work / "abstract")

    def _bundle(self, gallery: str, variant: str, source: str, **options: Any) -> Model:
        """Build a variant of a gallery, reusing the features of an earlier variant."""
        path, settings = self.work / f"{gallery}-{variant}", Settings()
        if not path.exists() and (other := next(self.work.glob(f"{gallery}-*"), None)):
            shutil.copytree(other, path, ignore=shutil.ignore_patterns("objects"))
            shutil.copytree(other / "objects", path / "objects", copy_function=os.link)
        options = {"text": [DEFAULT_TEXT], "labels": None, "seed": 0} | options
        update(
            Bundle(path, settings),
            str(self.data / source),
            settings,
            **{"recipe": "blend"} | options,
        )
        return wordsight.load(path)

    def _untuned_pairs(self) -> str:
        """Every second rated pair. Blend's gist rows were tuned on the other half."""
        ratings: Ratings = read_ratings(str(self.data / "visual-similarity.csv"))
        rows = [{"word1": a, "word2": b, "score": s} for a, b, s in zip(*ratings, strict=True)]
        write_rows(self.work / "untuned-pairs.csv", rows[1::2])
        return str(self.work / "untuned-pairs.csv")


def _evaluate(title: str, model: Model, plan: StudyOptions) -> None:
    found = Study(model.version, plan, model.settings).run()
    print(f"\n{title}", *found.notes, sep="\n")
    for header, rows in (found.retrieval_table(), found.pairs_table()):
        if rows:
            print_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Any of {', '.join(PARTS)}.")
    parser.add_argument("--data", type=Path, required=True, help="The research data's folder.")
    parser.add_argument("--work", type=Path, required=True, help="Where the bundles are kept.")
    parser.add_argument("--vectors", type=Path, help="Static word vectors.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    figures = Figures(arguments.data, arguments.work, arguments.vectors)
    for part in arguments.parts or PARTS:
        getattr(figures, part)()


if __name__ == "__main__":
    main()
