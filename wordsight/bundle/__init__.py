"""The stored model: immutable versions, and a pointer to the current one. See docs/bundle.md."""

from wordsight.bundle.draft import Draft
from wordsight.bundle.encoders import EncoderSpec
from wordsight.bundle.manifest import FORMAT, Manifest
from wordsight.bundle.store import Bundle
from wordsight.bundle.version import Version

__all__ = ["FORMAT", "Bundle", "Draft", "EncoderSpec", "Manifest", "Version"]
