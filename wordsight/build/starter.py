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
    from wordsight.build.pictograms import CREDIT, draw, pictograms
    from wordsight.build.update import update
    from wordsight.storage.files import atomic

    log.info("Building the starter gallery in %s. This happens once.", starter.root)
    for name, symbol in pictograms().items():
        file = folder / name / f"{'-'.join(f'{ord(code):X}' for code in symbol)}.png"
        if not file.exists():
            with atomic(file) as partial:
                partial.write_bytes(draw(symbol))
    update(starter, str(folder), settings, labels="folders", credit=CREDIT)
    shutil.rmtree(folder)
