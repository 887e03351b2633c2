"""A second copy, in spare/, of the few small files that no build could derive again.

They are the pointer, the removals, and the current version's manifest, options and list of files.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from wordsight.bundle.contents import IRREPLACEABLE
from wordsight.bundle.manifest import POINTER, Manifest, Pointer, is_intact, manifest_name
from wordsight.bundle.removals import listing_id
from wordsight.errors import BadBundle, NewerBundle
from wordsight.storage.files import atomic

log = logging.getLogger(__name__)

SPARE = "spare"


def keep_spare(root: Path, pointer: Pointer) -> None:
    """Make the spare copy that of the state which `pointer` names, and of no other."""
    spare, wanted = root / SPARE, {POINTER}
    for name in _irreplaceable(root, pointer):
        wanted.add(name)
        _copy_if_needed(root / name, spare / name)
    write_pointer(spare, pointer)
    for path in spare.glob("*/*"):
        if path.relative_to(spare).as_posix() not in wanted:
            path.unlink()


def mend(root: Path) -> Pointer | None:
    """Restore from the spare copy whatever is lost or damaged. None if no pointer is left."""
    spare = root / SPARE
    pointer, second = _read_pointer(root), _read_pointer(spare)
    # A damaged digit leaves a pointer that can be read, and names a file that never existed.
    if second and not (pointer and _leads_somewhere(root, pointer)) and pointer != second:
        log.warning("%s was lost or damaged. It is restored from the spare copy.", POINTER)
        write_pointer(root, pointer := second)
    for name in _irreplaceable(root, pointer) if pointer else ():
        if _copy_if_needed(spare / name, root / name):
            log.warning("%s was lost or damaged. It is restored from the spare copy.", name)
    return pointer


def write_pointer(folder: Path, pointer: Pointer) -> None:
    with atomic(folder / POINTER) as partial:
        partial.write_text(pointer.model_dump_json(), encoding="utf-8")


def is_sound(path: Path) -> bool:
    """Whether a manifest, a list of removals or an object matches its checksum."""
    try:
        if path.parent.name == "versions":
            return Manifest.parse(path.read_bytes(), path.name).version == path.stem
        if path.parent.name == "removals":
            return listing_id(path.read_bytes()) == path.stem
        return is_intact(path)
    except NewerBundle:
        return True
    except (BadBundle, FileNotFoundError):
        return False


def _read_pointer(folder: Path) -> Pointer | None:
    with suppress(FileNotFoundError, ValidationError):
        return Pointer.model_validate_json((folder / POINTER).read_bytes())
    return None


def _leads_somewhere(root: Path, pointer: Pointer) -> bool:
    return all((root / n).exists() or (root / SPARE / n).exists() for n in pointer.documents)


def _irreplaceable(root: Path, pointer: Pointer) -> Iterator[str]:
    """The manifest is read only after it has been yielded, so the caller may mend it first."""
    yield from pointer.documents
    with suppress(BadBundle, FileNotFoundError):
        files = Manifest.parse((root / manifest_name(pointer.version)).read_bytes(), "").files
        yield from (f"objects/{files[name].object}" for name in IRREPLACEABLE if name in files)


def _copy_if_needed(source: Path, target: Path) -> bool:
    if is_sound(target) or not is_sound(source):
        return False
    with atomic(target) as partial:
        shutil.copyfile(source, partial)
    return True
