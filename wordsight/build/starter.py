"""The starter bundle: pictograms, built on first use and kept in the user's cache folder."""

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
                _build(starter, settings.cache_dir / "starter-pictures", settings)
    return starter


def _build(starter: Bundle, folder: Path, settings: Settings) -> None:
    from wordsight.build import shipped
    from wordsight.build.options import DEFAULT_JOINT, DEFAULT_VISION
    from wordsight.build.pictograms import CREDIT, draw, pictograms
    from wordsight.build.update import update
    from wordsight.pictures.decode import picture_id
    from wordsight.vision.encoder import load_encoder

    log.info("Building the starter gallery in %s. This happens once.", starter.root)
    named, ids = pictograms(), []
    for name, symbol in named.items():
        file = folder / name / f"{'-'.join(f'{ord(code):X}' for code in symbol)}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data := draw(symbol))
        ids.append(picture_id(data))
    encoder = load_encoder(DEFAULT_VISION, settings, DEFAULT_JOINT)
    assert encoder.joint
    rows = shipped.read("starter", [encoder.spec, encoder.joint], list(named.values()))
    features = None if rows is None else dict(zip(ids, rows, strict=True))
    update(starter, folder, settings, features=features, labels="folders", credit=CREDIT)
    shutil.rmtree(folder)
