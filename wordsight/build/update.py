"""`build` and `add`: bring a bundle up to date with a source, doing only what changed."""

import logging
import os
import shutil
from collections.abc import Mapping, Set
from typing import NamedTuple, Unpack

from wordsight.build.carrying import carry_over
from wordsight.build.encoders import choose_text, choose_vision
from wordsight.build.encoding import Job
from wordsight.build.files import File, read_files, stored_places, write_files
from wordsight.build.fitting import fit
from wordsight.build.merging import appended, check_deletions, mirrored
from wordsight.build.options import BuildKeywords, BuildOptions, SourceKeywords
from wordsight.build.pinning import follow_edits
from wordsight.build.reading import Reading, read_source
from wordsight.build.removal import marks_of, not_removed
from wordsight.build.salvage import salvage
from wordsight.bundle import Bundle, Draft
from wordsight.bundle.removals import Removals
from wordsight.errors import InvalidInput, short_of_memory
from wordsight.mapping.recipes import recipe_named
from wordsight.pictures.left_out import LeftOut, counted
from wordsight.pictures.sources import Entry, list_entries
from wordsight.settings import Settings
from wordsight.storage.addresses import shown
from wordsight.vectors.arrays import Array

log = logging.getLogger(__name__)


class Report(NamedTuple):
    """What a `build` or an `add` did."""

    version: str
    pictures: int  # in the gallery now
    new: int
    gone: int
    withheld: int  # files of the source that were left out because they were removed
    skipped: list[tuple[str, str]]  # each unreadable file's path, and why
    updated: int  # files whose labels or columns changed
    lost: list[str]  # paths whose stored picture was damaged, and is not in the source
    left_out: dict[str, int]  # how many files and folders were not taken for pictures, by kind


@short_of_memory()
def update(
    bundle: Bundle,
    source: str | os.PathLike[str],
    settings: Settings,
    *,
    adding: bool = False,
    restore: bool = False,
    allow_deletions: bool = False,
    ray_address: str | None = None,
    features: Mapping[str, Array] | None = None,
    **keywords: Unpack[BuildKeywords],
) -> Report:
    """Mirror the source, or with `adding` append it. `Gallery.build` describes the keywords.

    `features` gives, by id, those that are already known under the bundle's encoders.
    """
    source, given = os.fspath(source), BuildOptions.of(**keywords)
    recipe_named(given.recipe)
    if adding and (fixed := given.model_fields_set - SourceKeywords.__annotations__.keys()):
        raise InvalidInput(f"Adding pictures cannot change {min(fixed)}. Build the bundle with it.")
    with bundle.writing(create=not adding) as draft:
        before = BuildOptions.stored(draft) if adding else salvage(draft, given, settings)
        options = before.changed_by(given)
        entries, unlisted = _entries(
            source, options, own_labels=adding and "labels" not in keywords
        )
        for glob in sorted(set(given.exclude) - unlisted.matched_globs):
            log.warning("--exclude %r matches nothing. Paths start inside the source.", glob)
        if not entries:
            raise _no_pictures(source, draft, [], unlisted)
        if not adding:
            options.store(draft)
        known, earlier, removals = read_files(draft), stored_places(draft), bundle.removed()
        # The reference keeps the encoder loaded, so that the worker does not load another.
        encoder = choose_vision(draft, options, settings)
        texts = choose_text(draft, options, settings)
        if options.thumbnail_size != before.thumbnail_size:
            draft.drop_pictures()

        stored = earlier.keys() if draft.part_numbers else frozenset()
        barred = Removals() if restore else removals
        job = Job(
            encoder.spec,
            encoder.joint,
            options.thumbnail_size,
            barred.union(stored),
            settings,
            features or {},
        )
        intact = [file for file in known if file.id in stored]
        read = read_source(source, entries, intact, job, bundle.work, ray_address, added=adding)
        present = [f for f in known if not removals.covers(f.id, f.path, f.source)]
        found = not_removed(read, present, barred)
        files, lost = _merged(present, found, read, earlier.keys(), adding)
        if not read.files or not files:
            raise _no_pictures(source, draft, read.skipped, unlisted)
        if not (adding or allow_deletions):
            expected = [f for f in present if f not in lost and not unlisted.is_unwanted(f.path)]
            check_deletions(expected, files, source)

        ids = dict.fromkeys(file.id for file in files)
        order = list({file.id: None for file in intact if file.id in ids} | ids)
        parts, absent = read.parts, ids.keys() - stored - {file.id for file in found}
        if absent and draft.base:
            places = {each: earlier[each] for each in absent}
            parts = parts + carry_over(draft.base, places, encoder, before, bundle.work / "carried")
        write_files(draft, files, order, parts)
        fit(draft, known, files, texts, options, settings)
        if draft.fields.get("labelling") and _labels(known) != _labels(files):
            log.warning("The labels have changed. Run `train-labeller` for `label` to follow them.")
        follow_edits(bundle, present, files)
        # A picture that was removed by its id alone must stay out once its path is forgotten.
        if by_id := [file for file in known if file.id in barred]:
            bundle.change_removals(remove=marks_of(by_id))
    if restore:
        bundle.change_removals(restore=[*marks_of(found), *(file.id for file in found)])
    for folder in {part.parent for part in parts}:
        shutil.rmtree(folder, ignore_errors=True)
    old = {file.id for file in present}
    described = {(f.id, f.path): (f.labels, f.extra) for f in present}
    return Report(
        version=bundle.pointer().stamp,
        pictures=len(ids),
        new=len(ids.keys() - old),
        gone=len(old - ids.keys() - {file.id for file in lost}),
        withheld=len(read.files) - len(found),
        skipped=read.skipped,
        updated=sum(described.get(f[:2], f[2:4]) != (f.labels, f.extra) for f in files),
        lost=sorted(file.path for file in lost),
        left_out=unlisted.counts(),
    )


def _entries(
    source: str, options: BuildOptions, *, own_labels: bool
) -> tuple[list[Entry], LeftOut]:
    """With `own_labels`, the source's labels come first, and a remembered table does not apply."""
    left_out = LeftOut()
    entries = list_entries(
        source,
        labels=None if own_labels else options.labels,
        folders_if_unlabelled=options.labels == "folders",
        per_label=options.per_label,
        seed=options.seed,
        exclude=options.exclude,
        zip_encoding=options.zip_encoding,
        left_out=left_out,
    )
    return entries, left_out


def _merged(
    present: list[File], found: list[File], read: Reading, stored: Set[str], adding: bool
) -> tuple[list[File], set[File]]:
    """The gallery's files, and those that it would keep if their pictures had not been damaged."""
    unreadable = {path for path, _ in read.skipped}
    files = appended(present, found) if adding else mirrored(present, found, unreadable)
    encoded = {file.id for file in found}
    lost = {file for file in files if file.id not in stored and file.id not in encoded}
    return [file for file in files if file not in lost], lost


def _labels(files: list[File]) -> set[str]:
    return {label for file in files for label in file.labels}


def _no_pictures(
    source: str, draft: Draft, skipped: list[tuple[str, str]], left_out: LeftOut
) -> InvalidInput:
    message = f"{shown(source)} holds no pictures that can go in the gallery."
    if skipped:
        message += f" {len(skipped):,} cannot be read, such as {skipped[0][0]}: {skipped[0][1]}"
    if left_out.kinds:
        message += f" Left out: {counted(left_out.counts())}."
    return InvalidInput(message + (" The bundle is unchanged." if draft.base else ""))
