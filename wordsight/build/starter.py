"""The starter bundle: pictograms, built on first use and kept in the user's cache folder."""

import json
import logging
import shutil
from pathlib import Path

from wordsight.bundle import FORMAT, Bundle
from wordsight.settings import Settings

log = logging.getLogger(__name__)


def open_bundle(settings: Settings) -> Bundle:
    """The bundle that the settings name, or else the starter."""
    if settings.bundle:
        return Bundle(settings.bundle, settings)
    starter = Bundle(settings.cache_dir / f"starter-{FORMAT}", settings)
    if not starter.exists():
        from filelock import FileLock

        with FileLock(settings.cache_dir / "starter.lock"):
            if not starter.exists():
                build_starter(starter, settings.cache_dir / "starter-pictures", settings)
    return starter


def build_starter(starter: Bundle, folder: Path, settings: Settings) -> None:
    """Draw the pictograms into `folder`, build the bundle from them, and delete the folder."""
    from wordsight.build import shipped
    from wordsight.build.options import DEFAULT_JOINT, DEFAULT_VISION
    from wordsight.build.pictograms import CREDIT, draw, keywords, pictograms
    from wordsight.build.update import update
    from wordsight.pictures.decode import picture_id
    from wordsight.vision.encoder import load_encoder

    log.info("Building the starter gallery in %s. This happens once.", starter.root)
    named, further, ids, lines = pictograms(), keywords(), [], []
    for name, symbol in named.items():
        path = f"{name}/{'-'.join(f'{ord(code):X}' for code in symbol)}.png"
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data := draw(symbol))
        ids.append(picture_id(data))
        lines.append(json.dumps({"path": path, "labels": [name, *further.get(name, ())]}))
    table = folder / "pictograms.jsonl"
    table.write_text("\n".join(lines), encoding="utf-8")
    encoder = load_encoder(DEFAULT_VISION, settings, DEFAULT_JOINT)
    assert encoder.joint
    rows = shipped.read("starter", [encoder.spec, encoder.joint], list(named.values()))
    features = None if rows is None else dict(zip(ids, rows, strict=True))
    update(starter, table, settings, features=features, credit=CREDIT)
    shutil.rmtree(folder)
