"""Finding an encoder's files, in a local folder or on Hugging Face."""

import logging
from pathlib import Path
from typing import NamedTuple

import xxhash

from wordsight.errors import InvalidInput, Unavailable

log = logging.getLogger(__name__)

# Weights come as safetensors only, since the other formats can run code.
_WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*"]


class Located(NamedTuple):
    name: str
    revision: str
    folder: Path


def locate(name: str, revision: str | None = None) -> Located:
    """A model that is known to be whole on this machine is used without asking the hub."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return _local(folder.resolve(), revision)
    if folder.is_absolute() or name.startswith("."):
        raise InvalidInput(f"The encoder's folder {name} does not exist.")
    folder = _cached(name, revision) or _download(name, revision)
    if not _complete(folder):
        raise InvalidInput(f"{name} has no config.json with safetensors weights beside it.")
    return Located(name, folder.name, folder)


def _local(folder: Path, revision: str | None) -> Located:
    if not _complete(folder):
        raise InvalidInput(f"{folder} has no config.json with safetensors weights beside it.")
    digest = xxhash.xxh3_128()
    for path in sorted(path for pattern in _WANTED for path in folder.rglob(pattern)):
        digest.update(path.read_bytes())
    if revision not in (None, digest.hexdigest()):
        raise Unavailable(
            f"The encoder in {folder} has changed since the bundle was built. "
            "Restore it, or name it again in a new build."
        )
    return Located(str(folder), digest.hexdigest(), folder)


def _complete(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("*.safetensors"))


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import errors, get_cached_repo_tree

    try:
        # Other libraries cache only the files that they need, and leave no list of the rest. A
        # sentence encoder that lacks its pooling's files would load, and pool in another way.
        get_cached_repo_tree(name, revision=revision)
        return _snapshot(name, revision, local_files_only=True)
    except (OSError, ValueError, errors.CachedRepoTreeNotFoundError):
        return None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors

    log.info("Downloading %s from Hugging Face.", name)
    try:
        return _snapshot(name, revision, local_files_only=False)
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


def _snapshot(name: str, revision: str | None, *, local_files_only: bool) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            name,
            revision=revision,
            allow_patterns=_WANTED,
            ignore_patterns=_UNWANTED,
            local_files_only=local_files_only,
        )
    )
