"""Finding an encoder's files, in a local folder or on Hugging Face."""

import json
import logging
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import xxhash

from wordsight.display.progress import progress
from wordsight.errors import InvalidInput, Unavailable
from wordsight.storage.files import atomic

log = logging.getLogger(__name__)

# Weights come as safetensors only, since the other formats can run code.
_WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*"]


class Located(NamedTuple):
    name: str
    revision: str
    folder: Path


def locate(name: str, revision: str | None = None, cache_dir: Path | None = None) -> Located:
    """A model that is known to be whole on this machine is used without asking the hub.

    With a `cache_dir`, the answer is noted there and reused while the model's files are unchanged.
    That spares a later start from hashing a local folder, or from importing the hub's client.
    """
    folder = Path(name).expanduser()
    if is_local := folder.is_dir():
        name = str(folder.resolve())
    elif folder.is_absolute() or name.startswith("."):
        raise InvalidInput(f"The encoder's folder {name} does not exist.")
    found = _recall(_note(cache_dir, name, None if is_local else revision)) if cache_dir else None
    if found is None:
        found = _local(Path(name)) if is_local else _from_hub(name, revision)
        if cache_dir:
            _remember(_note(cache_dir, name, None if is_local else found.revision), found)
    if is_local and revision not in (None, found.revision):
        raise Unavailable(
            f"The encoder in {name} has changed since the bundle was built. "
            "Restore it, or name it again in a new build."
        )
    return found


def _note(cache_dir: Path, name: str, revision: str | None) -> Path:
    return cache_dir / "located" / xxhash.xxh3_128_hexdigest(ascii((name, revision)).encode())


def _recall(note: Path) -> Located | None:
    with suppress(OSError, ValueError):
        name, revision, folder, stamps = json.loads(note.read_bytes())
        if stamps == _stamps(Path(folder)):
            return Located(name, revision, Path(folder))
    return None


def _remember(note: Path, found: Located) -> None:
    entry = [found.name, found.revision, str(found.folder), _stamps(found.folder)]
    # A read-only cache folder only makes the next start slower.
    with suppress(OSError), atomic(note) as partial:
        partial.write_text(json.dumps(entry))


def _stamps(folder: Path) -> list[list[str | int]]:
    stats = {str(path): path.stat() for path in _files(folder)}
    return [[path, s.st_size, s.st_mtime_ns, s.st_ctime_ns] for path, s in stats.items()]


def _files(folder: Path) -> list[Path]:
    return sorted(path for pattern in _WANTED for path in folder.rglob(pattern))


def _local(folder: Path) -> Located:
    """A folder's revision is the hash of its files."""
    _require_model(folder, str(folder))
    digest = xxhash.xxh3_128()
    for path in _files(folder):
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return Located(str(folder), digest.hexdigest(), folder)


def _from_hub(name: str, revision: str | None) -> Located:
    folder = _cached(name, revision) or _download(name, revision)
    _require_model(folder, name)
    return Located(name, folder.name, folder)


def _require_model(folder: Path, name: str) -> None:
    if not ((folder / "config.json").exists() and any(folder.glob("*.safetensors"))):
        raise InvalidInput(f"{name} has no config.json with safetensors weights beside it.")


def needed_files(paths: list[str]) -> list[str]:
    """Those of a repository's files that loading reads.

    Many repositories hold their weights twice: for another library, in half precision, or both
    whole and in shards.
    """
    wanted = [
        PurePosixPath(path)
        for path in paths
        if any(fnmatch(path, each) for each in _WANTED)
        and not any(fnmatch(path, each) for each in _UNWANTED)
    ]
    weights = [path for path in wanted if path.suffix == ".safetensors"]
    spare = set()
    for folder in {path.parent for path in weights}:
        here = {path for path in weights if path.parent == folder}
        whole = {path for path in here if path.name == "model.safetensors"}
        shards = {path for path in here if fnmatch(path.name, "model-*-of-*[0-9].safetensors")}
        spare |= here - (whole or shards or here)
    return [str(path) for path in wanted if path not in spare]


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import errors, get_cached_repo_tree, snapshot_download

    try:
        # Other libraries cache only the files that they need, and leave no list of the rest. A
        # sentence encoder that lacks its pooling's files would load, and pool in another way.
        files = needed_files([each.path for each in get_cached_repo_tree(name, revision=revision)])
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=True)
        )
    except (OSError, ValueError, errors.CachedRepoTreeNotFoundError):
        return None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors

    try:
        return _fetch(name, revision)
    except errors.GatedRepoError:
        raise InvalidInput(
            f"{name} is gated. Accept its terms on Hugging Face, and set HF_TOKEN."
        ) from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise InvalidInput(
            f"{name} is neither a path here nor a model that Hugging Face offers. Check the name, "
            "and for a private model, HF_TOKEN."
        ) from None
    except Exception as error:  # the hub's client raises its own, its HTTP library's and OSError
        raise Unavailable(
            f"{name} is not on this machine, and could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the connection, or give a local folder."
        ) from error


def _fetch(name: str, revision: str | None) -> Path:
    import huggingface_hub as hub
    from tqdm import tqdm

    class Hidden(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})

    class Counted(Hidden):
        def update(self, n: float | None = 1) -> None:
            advance(int(n or 0))

    # This settles the revision, and stores the list of its files with their sizes.
    folder = Path(
        hub.snapshot_download(
            name, revision=revision, allow_patterns=["config.json"], tqdm_class=Hidden
        )
    )
    try:
        sizes = {f.path: f.size for f in hub.get_cached_repo_tree(name, revision=folder.name)}
    except hub.errors.CachedRepoTreeNotFoundError:
        return folder  # the hub is out of reach, and this is what another library cached
    files = needed_files(list(sizes))
    if "config.json" in files and any(path.endswith(".safetensors") for path in files):
        missing = [path for path in files if not (folder / path).exists()]
        size = sum(sizes[path] for path in missing)
        if missing:
            log.info("Downloading %s from Hugging Face: %s MB.", name, f"{-(-size // 10**6):,}")
        with progress(name, size, in_bytes=True) as advance:
            for path in missing:
                hub.hf_hub_download(name, path, revision=folder.name, tqdm_class=Counted)
    return folder
