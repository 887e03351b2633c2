"""Choosing a build's encoders: those that are named, or else the bundle's, or else the defaults."""

import logging

from wordsight.build.files import File
from wordsight.build.options import DEFAULT_TEXT, DEFAULT_VISION, BuildOptions
from wordsight.bundle import Draft
from wordsight.errors import InvalidInput
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders
from wordsight.vision.encoder import Encoder, load_encoder

log = logging.getLogger(__name__)


def choose_vision(
    draft: Draft, options: BuildOptions, before: BuildOptions, known: list[File], settings: Settings
) -> Encoder:
    """Drops from the draft whatever the choice outdates."""
    stored = draft.vision if draft.base else None
    encoder = load_encoder(options.vision or stored or DEFAULT_VISION, settings)
    if stored and (encoder.spec != stored or options.thumbnail_size != before.thumbnail_size):
        if any(file.added for file in known):
            raise InvalidInput(
                "Another image encoder or thumbnail size needs every picture again, and this "
                "bundle holds some that were added from elsewhere. Build a new bundle."
            )
        draft.drop_pictures()
    if encoder.spec != stored:
        if draft.fields.get("labelling"):
            log.warning("The labeller was trained on the old encoder's features: train it again.")
        draft.drop_labeller()
        draft.fields["vision"] = encoder.spec.model_dump()
    if encoder.spec != stored or draft.head_weights is None:
        draft.put_head(encoder.head())
    return encoder


def choose_text(draft: Draft, options: BuildOptions, settings: Settings) -> TextEncoders:
    if draft.base and not options.text:
        return TextEncoders.open(draft, settings)
    return TextEncoders.create(options.text or [DEFAULT_TEXT], draft, settings)
