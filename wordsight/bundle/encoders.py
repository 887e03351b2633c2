"""How a bundle names an encoder."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class EncoderSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["sentence", "static", "timm", "transformers", "torchvision"]
    name: str
    revision: str = Field(pattern=r"^[0-9A-Za-z_]{1,64}$")
    width: int = Field(gt=0)
