"""Every option, declared once. Each is also an environment variable: WORDSIGHT_ and its name."""

from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from wordsight.errors import InvalidInput


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WORDSIGHT_", env_ignore_empty=True, frozen=True)

    bundle: str | None = Field(default=None, description="A bundle's folder or URL.")
    cache_dir: Path = Field(
        default_factory=lambda: user_cache_path("wordsight"),
        description="Where the starter, converted encoders and copies of remote bundles are kept.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="auto takes CUDA when a GPU is present."
    )
    precision: Literal["auto", "float32"] = Field(
        default="auto", description="auto takes the fastest number format that the hardware has."
    )
    threads: PositiveInt | None = Field(
        default=None, description="CPU threads for an encoder. The default is every usable core."
    )

    max_text_length: PositiveInt = Field(default=1_000, description="Characters in a text.")
    max_items: PositiveInt = Field(default=1_000, description="Texts or pictures in a request.")
    max_k: PositiveInt = Field(default=1_000, description="Matches or labels for one item.")
    max_matches: PositiveInt = Field(default=100_000, description="Items × k in a request.")
    max_picture_bytes: PositiveInt = Field(default=64 * 2**20, description="Bytes in a picture.")
    max_picture_pixels: PositiveInt = Field(default=120_000_000, description="Pixels in a picture.")


def read_settings(**given: Any) -> Settings:
    """The environment's settings, overridden by each given value that is not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise invalid_input(error) from None


def invalid_input(error: ValidationError) -> InvalidInput:
    """Pydantic's first complaint, in one line that never repeats the value."""
    first = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(str(step) for step in first["loc"])
    reason = first["msg"].removeprefix("Value error, ")
    return InvalidInput(f"{place}: {reason}." if place else f"{reason}.")
