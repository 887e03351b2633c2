"""Choosing a build's encoders: those that are named, or else the bundle's, or else the defaults."""

import logging

from wordsight.build.options import DEFAULT_JOINT, DEFAULT_TEXT, DEFAULT_VISION, BuildOptions
from wordsight.bundle import Draft, EncoderSpec
from wordsight.errors import InvalidInput
from wordsight.mapping.recipes import recipe_named
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders
from wordsight.vision.encoder import Encoder, load_encoder

log = logging.getLogger(__name__)


def choose_vision(draft: Draft, options: BuildOptions, settings: Settings) -> Encoder:
    """Records the choice in the draft, and drops from it whatever the choice outdates."""
    old, old_joint = (draft.vision, draft.joint) if draft.base else (None, None)
    joint: str | EncoderSpec | None = None
    if recipe_named(options.recipe).uses_joint_model:
        joint = options.joint or old_joint or DEFAULT_JOINT
        if options.hold_out:
            raise InvalidInput(
                f"The {options.recipe} recipe's model has read every word, so none can be held "
                "out. Use --recipe blend, prototype or exemplar, or give --hold-out an empty file."
            )
    elif options.joint:
        raise InvalidInput(f"The {options.recipe} recipe has no joint model. Add --recipe joint.")
    encoder = load_encoder(options.vision or old or DEFAULT_VISION, settings, joint)
    same_model = old is not None and _is_same_model(encoder.spec, old)
    if old and same_model and (encoder.spec, encoder.joint) != (old, old_joint):
        # The bundle keeps its preprocessing, unless every picture must be encoded again anyway.
        chosen = old if encoder.joint == old_joint else old.name
        encoder = load_encoder(chosen, settings, joint)
    if (encoder.spec, encoder.joint) != (old, old_joint):
        draft.drop_pictures()
        draft.fields["vision"] = encoder.spec.model_dump()
        draft.fields["joint"] = encoder.joint and encoder.joint.model_dump()
    if not same_model:
        if draft.fields.get("labelling"):
            log.warning("The labeller was trained on the old encoder's features: train it again.")
        draft.drop_labeller()
    if not same_model or draft.head_weights is None:
        draft.put_head(encoder.head())
    return encoder


def choose_text(draft: Draft, options: BuildOptions, settings: Settings) -> TextEncoders:
    if draft.base and not options.text:
        return TextEncoders.open(draft, settings)
    return TextEncoders.create(options.text or [DEFAULT_TEXT], draft, settings)


def _is_same_model(first: EncoderSpec, second: EncoderSpec) -> bool:
    return (first.name, first.revision) == (second.name, second.revision)
