"""`build` and `add`: bring a bundle up to date with a source, doing only what changed."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from wordsight.build.collection import write_head
from wordsight.build.encoding import Job, encode_entries
from wordsight.build.files import File, read_files, write_files
from wordsight.build.fitting import fit
from wordsight.build.options import DEFAULT_TEXT, DEFAULT_VISION, BuildOptions
from wordsight.bundle import Bundle, Draft
from wordsight.errors import InvalidInput
from wordsight.pictures.sources import Entry, list_entries
from wordsight.settings import Settings
from wordsight.storage.addresses import absolute, shown
from wordsight.storage.files import read_arrow
from wordsight.text.encoders import TextEncoders
from wordsight.vision.encoder import Encoder, load_encoder

log = logging.getLogger(__name__)


class Report(NamedTuple):
    version: str
    pictures: int
    new: int
    gone: int
    withheld: int  # files of the source whose pictures were removed
    skipped: list[tuple[str, str]]  # each unreadable file's path, and why


def update(
    bundle: Bundle,
    source: str,
    settings: Settings,
    *,
    adding: bool = False,
    restore: bool = False,
    text: Sequence[str] = (),
    vision: str | None = None,
    ray_address: str | None = None,
    **changes: Any,
) -> Report:
    """Mirror the source, or with `adding` append it. `changes` are `BuildOptions` fields."""
    if (table := changes.get("labels")) not in (None, "folders"):
        changes["labels"] = absolute(table)
    BuildOptions.of(**changes)
    if adding and (fixed := sorted(changes.keys() - {"labels", "per_label"})):
        raise InvalidInput(f"Adding pictures cannot change {fixed[0]}. Build the bundle with it.")
    with bundle.writing(create=not adding) as draft:
        before = BuildOptions.stored(draft)
        if adding and before.labels != "folders":
            # The build's table names the build's files.
            changes.setdefault("labels", None)
        options = BuildOptions.of(**(before.model_dump() | changes))
        entries = list_entries(
            source, labels=options.labels, per_label=options.per_label, seed=options.seed
        )
        if not entries:
            raise _no_pictures(source, draft)
        if not adding:
            options.store(draft)
        # Held, so that the worker shares it and does not load another.
        encoder = _choose_vision(draft, vision, options, before, settings)
        texts = _choose_text(draft, text, settings)

        old = read_files(draft, "gallery/pictures")
        known = [*old, *read_files(draft, "gallery/copies")]
        removed = frozenset() if restore else bundle.removed()
        job = Job(encoder.spec, options.thumbnail_size, removed | {f.id for f in old}, settings)
        found, parts, skipped = _read_source(
            entries, _source_key(source), adding, known, job, bundle.root / "work", ray_address
        )
        files = [file for file in _merge(known, found, skipped, adding) if file.id not in removed]
        if not found or not files:
            raise _no_pictures(source, draft, skipped)

        ids = dict.fromkeys(file.id for file in files)
        kept = [file for file in old if file.id in ids]
        order = list({file.id: None for file in kept} | ids)
        write_files(draft, files, order, parts)
        fit(draft, known, files, texts, settings)
        relabelled = {f.concept for f in known} != {f.concept for f in files}
        if relabelled and draft.fields.get("labelling"):
            log.warning("The labels have changed. Run `train-labeller` for `label` to follow them.")
    if restore:
        bundle.change_removals(restore=[file.id for file in found])
    for folder in {part.parent for part in parts}:
        shutil.rmtree(folder, ignore_errors=True)
    withheld = sum(file.id in removed for file in found)
    new, gone = len(order) - len(kept), sum(f.id not in ids and f.id not in removed for f in old)
    return Report(bundle.pointer().stamp, len(order), new, gone, withheld, skipped)


def _choose_vision(
    draft: Draft, name: str | None, options: BuildOptions, before: BuildOptions, settings: Settings
) -> Encoder:
    encoder = load_encoder(name or (draft.vision if draft.base else DEFAULT_VISION), settings)
    changed = not draft.base or encoder.spec != draft.vision
    if draft.base and (changed or options.thumbnail_size != before.thumbnail_size):
        if any(file.added for file in read_files(draft, "gallery/pictures")):
            raise InvalidInput(
                "Another image encoder or thumbnail size needs every picture again, and this "
                "bundle holds some that were added from elsewhere. Build a new bundle."
            )
        draft.drop("gallery/")
    if changed:
        if draft.fields.get("labelling"):
            log.warning("The labeller was trained on the old encoder's features: train it again.")
        draft.drop("labelling/")
        draft.fields |= {"vision": encoder.spec.model_dump(), "labelling": {}}
        write_head(draft, encoder.head())
    return encoder


def _choose_text(draft: Draft, names: Sequence[str], settings: Settings) -> TextEncoders:
    if draft.base and not names:
        return TextEncoders.open(draft, settings)
    return TextEncoders.create(names or [DEFAULT_TEXT], draft, settings)


def _source_key(source: str) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(shown(absolute(source))).encode())


def _read_source(
    entries: list[Entry],
    source: str,
    adding: bool,
    known: list[File],
    job: Job,
    work: Path,
    ray_address: str | None,
) -> tuple[list[File], list[Path], list[tuple[str, str]]]:
    """The source's readable files, the parts that hold new pictures, and the files skipped."""
    unchanged = {(f.path, f.stamp): f.id for f in known if f.source == source}
    ids = [unchanged.get((entry.path, entry.stamp)) for entry in entries]
    unread = [number for number, each in enumerate(ids) if each is None]
    parts = encode_entries([entries[n] for n in unread], job, work, ray_address)
    rows = [row for part in parts for row in read_arrow(part).select(["id", "error"]).to_pylist()]
    # A copy of an unreadable file is not decoded again, and shares its error.
    errors = {row["id"]: row["error"] for row in rows if row["id"] and row["error"]}
    skipped = []
    for number, row in zip(unread, rows, strict=True):
        if error := row["error"] or errors.get(row["id"]):
            skipped.append((entries[number].path, error))
        else:
            ids[number] = row["id"]
    found = [File.of(e, each, source, adding) for e, each in zip(entries, ids, strict=True) if each]
    return found, parts, skipped


def _merge(
    known: list[File], found: list[File], skipped: list[tuple[str, str]], adding: bool
) -> list[File]:
    source = found[0].source if found else None
    if adding:
        # The source that `build` mirrors stays so, whichever command brings its files.
        if any(f.source == source and not f.added for f in known):
            found = [f._replace(added=False) for f in found]
        return list({(f.source, f.path): f for f in [*known, *found]}.values())
    ids = {file.id for file in found}
    # A file that is still there but cannot be read just now has not been deleted.
    unread = {path for path, _ in skipped}
    return found + [
        f
        for f in known
        if (f.id not in ids if f.added and f.source != source else f.path in unread)
    ]


def _no_pictures(
    source: str, draft: Draft, skipped: Sequence[tuple[str, str]] = ()
) -> InvalidInput:
    message = f"{shown(source)} holds no pictures that can go in the gallery."
    if skipped:
        message += f" {len(skipped):,} cannot be read, such as {skipped[0][0]}: {skipped[0][1]}"
    return InvalidInput(message + (" The bundle is unchanged." if draft.base else ""))
