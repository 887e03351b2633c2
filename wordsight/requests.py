"""The request models, with all validation and limits.

A request splits into queries: small hashable items that carry their own options, so that a
server can cache each one and batch it with those of other requests.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from wordsight.errors import InvalidInput, LimitExceeded, Outcome
from wordsight.settings import Settings, invalid_input

Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e12, le=1e12)]
T = TypeVar("T")
# Stop at the first bad element: a million of them would otherwise make a million errors.
Many = Annotated[tuple[T, ...], Field(fail_fast=True)]
Vector = Many[Number]
# Normalising a run of combining marks takes quadratic time, and no real label has one this long.
_MANY_MARKS = re.compile(r"[^\w\x00-\x7f]{16}")
# An assignment takes time in proportion to texts² × k.
MAX_DISTINCT = 5_000


class Checked(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        val_json_bytes="base64",
        ser_json_bytes="base64",
    )

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Validate, raising Wordsight's own error."""
        try:
            return cls(**fields)
        except ValidationError as error:
            raise invalid_input(error) from None


class Term(Checked):
    text: str
    weight: Number = Field(default=1.0, description="Negative to subtract the term.")


class Picture(Checked):
    """A picture, given in one of three ways."""

    data: bytes | None = Field(default=None, repr=False, description="The file, base64 in JSON.")
    id: str | None = Field(default=None, max_length=64, description="A picture of the gallery.")
    features: Vector | None = Field(default=None, description="The image encoder's output.")
    path: str | None = Field(default=None, max_length=4096, description="Echoed, never opened.")

    @model_validator(mode="after")
    def _given_once(self) -> Self:
        if sum(each is not None for each in (self.data, self.id, self.features)) != 1:
            raise ValueError("give a picture as exactly one of data, id and features")
        return self


class Pair(Checked):
    """Two words, for their visual similarity, or a word and a picture, for their fit."""

    word: str
    word2: str | None = None
    picture: Picture | None = None

    @model_validator(mode="after")
    def _one_partner(self) -> Self:
        if (self.word2 is None) == (self.picture is None):
            raise ValueError("pair a word with exactly one of word2 and picture")
        return self


class Search(NamedTuple):
    k: int = 5
    min_score: float | None = None
    labels: tuple[str, ...] = ()
    path_prefix: str = ""
    one_per_label: bool = False
    min_confidence: float | None = None


class WordQuery(NamedTuple):
    text: str
    search: Search
    explain: bool = False
    vectors: bool = False
    terms: tuple[Term, ...] = ()  # with these, `text` is only their display form


class SimilarQuery(NamedTuple):
    picture: Picture
    search: Search


class LabelQuery(NamedTuple):
    picture: Picture
    k: int = 5
    vectors: bool = False
    candidates: tuple[str, ...] = ()


class VectorQuery(NamedTuple):
    vector: Vector
    kind: Literal["predicted", "features"]
    search: Search


class Request(Checked):
    ITEMS: ClassVar[str]  # the name of the field that holds the request's items

    @field_validator(
        *Search._fields,
        "explain",
        "vectors",
        "kind",
        "candidates",
        "distinct",
        mode="before",
        check_fields=False,
    )
    @classmethod
    def _none_is_not_given(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None and info.field_name != cls.ITEMS:
            raise PydanticUseDefault
        return value

    def queries(self, settings: Settings) -> Sequence[Any]:
        """Check the limits, and return one query for each item."""
        raise NotImplementedError


class SearchOptions(Request):
    k: int = Field(default=5, ge=1, description="How many pictures to return.")
    min_score: Number | None = Field(default=None, description="Leave out lower scores.")
    labels: Many[Annotated[str, Field(max_length=1000)]] = Field(
        default=(), max_length=1000, description="Only pictures with one of these labels."
    )
    path_prefix: str = Field(default="", max_length=4096, description="Only paths with this start.")
    one_per_label: bool = Field(default=False, description="At most one picture for each label.")

    def search(self) -> Search:
        labels = tuple(
            label if _MANY_MARKS.search(label) else unicodedata.normalize("NFC", label)
            for label in self.labels
        )
        return Search(self.k, self.min_score, labels, self.path_prefix, self.one_per_label)


class WordSearchOptions(SearchOptions):
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = Field(
        default=None, description="Leave out matches with a lower confidence."
    )

    def search(self) -> Search:
        return super().search()._replace(min_confidence=self.min_confidence)


class PredictRequest(WordSearchOptions):
    ITEMS = "texts"
    texts: Many[str] = Field(default=(), description="Each gets its own result.")
    terms: Many[Term] = Field(default=(), description="In place of texts: one weighted sum.")
    explain: bool = Field(default=False, description="Add what each prediction leans on.")
    vectors: bool = Field(default=False, description="Add each predicted visual vector.")
    distinct: bool = Field(default=False, description="Give no picture to two of the texts.")

    @model_validator(mode="after")
    def _texts_or_terms(self) -> Self:
        if self.texts and self.terms:
            raise ValueError("give texts or terms, not both")
        if self.distinct and self.one_per_label:
            raise ValueError("give distinct or one_per_label, not both")
        return self

    def queries(self, settings: Settings) -> list[WordQuery]:
        search = self.search()
        if self.terms:
            _within_limits(len(self.terms), "terms", settings)
            _within_limits(1, "terms", settings, self.k)
            return [WordQuery(_display(self.terms), search, self.explain, self.vectors, self.terms)]
        _within_limits(len(self.texts), "texts", settings, self.k)
        if self.distinct and len(self.texts) * self.k > MAX_DISTINCT:
            raise LimitExceeded(
                f"With distinct, texts × k may be at most {MAX_DISTINCT:,}. Lower k, or ask for "
                "fewer texts."
            )
        return [WordQuery(text, search, self.explain, self.vectors) for text in self.texts]


class SimilarRequest(SearchOptions):
    ITEMS = "pictures"
    pictures: Many[Picture]

    def queries(self, settings: Settings) -> list[SimilarQuery]:
        _within_limits(len(self.pictures), "pictures", settings, self.k)
        search = self.search()
        return [SimilarQuery(picture, search) for picture in self.pictures]


class LabelRequest(Request):
    ITEMS = "pictures"
    pictures: Many[Picture]
    k: int = Field(default=5, ge=1, description="How many labels, and words, to return.")
    vectors: bool = Field(default=False, description="Add each semantic vector.")
    candidates: Many[Annotated[str, Field(max_length=200)]] = Field(
        default=(),
        max_length=1000,
        description="Choose among these labels. Needs the joint recipe.",
    )

    def queries(self, settings: Settings) -> list[LabelQuery]:
        candidates = tuple(dict.fromkeys(self.candidates))
        _within_limits(len(self.pictures), "pictures", settings, self.k)
        if len(self.pictures) * len(candidates) > settings.max_matches:
            raise LimitExceeded(
                f"Pictures × candidates is over the limit of {settings.max_matches:,}. Split it."
            )
        return [LabelQuery(picture, self.k, self.vectors, candidates) for picture in self.pictures]


class ScoreRequest(Request):
    ITEMS = "pairs"
    pairs: Many[Pair]

    def queries(self, settings: Settings) -> Sequence[Pair]:
        _within_limits(len(self.pairs), "pairs", settings)
        return self.pairs


class EmbedTextRequest(Request):
    ITEMS = "texts"
    texts: Many[str]

    def queries(self, settings: Settings) -> Sequence[str]:
        _within_limits(len(self.texts), "texts", settings)
        return self.texts


class EmbedImageRequest(Request):
    ITEMS = "pictures"
    pictures: Many[Picture]

    def queries(self, settings: Settings) -> Sequence[Picture]:
        _within_limits(len(self.pictures), "pictures", settings)
        return self.pictures


class MapRequest(Request):
    ITEMS = "vectors"
    vectors: Many[Vector] = Field(description="Language vectors.")

    def queries(self, settings: Settings) -> Sequence[Vector]:
        _within_limits(len(self.vectors), "vectors", settings)
        return self.vectors


class SearchRequest(WordSearchOptions):
    ITEMS = "vectors"
    vectors: Many[Vector]
    kind: Literal["predicted", "features"] = Field(
        default="predicted", description="The mapping's output, or the image encoder's."
    )

    def queries(self, settings: Settings) -> list[VectorQuery]:
        if self.kind == "features" and self.min_confidence is not None:
            raise InvalidInput("Only a predicted vector's matches have a confidence.")
        _within_limits(len(self.vectors), "vectors", settings, self.k)
        search = self.search()
        return [VectorQuery(vector, self.kind, search) for vector in self.vectors]


def clean_text(text: str, settings: Settings) -> Outcome[str]:
    """Normalise a text for the encoders, or return the error if it is empty or too long."""
    if len(text) > settings.max_text_length:
        return LimitExceeded(
            f"The text has {len(text):,} characters; the limit is {settings.max_text_length:,}."
        )
    cleaned = " ".join(unicodedata.normalize("NFC", text).split())
    return cleaned or InvalidInput("The text is empty. Give a word or a phrase.")


def _within_limits(count: int, things: str, settings: Settings, k: int = 1) -> None:
    if count == 0:
        raise InvalidInput(f"The request has no {things}. Give at least one.")
    if count > settings.max_items:
        raise LimitExceeded(
            f"The request has {count:,} {things}; the limit is {settings.max_items:,}. Split it."
        )
    if k > settings.max_k:
        raise LimitExceeded(f"k is over the limit of {settings.max_k:,}.")
    if count * k > settings.max_matches:
        raise LimitExceeded(
            f"{count:,} {things} × k = {k:,} is over the limit of {settings.max_matches:,} "
            "matches a request. Split it, or lower k."
        )


def _display(terms: Sequence[Term]) -> str:
    """`horse + stripes - 0.5 × brown`"""
    parts = [
        ("- " if term.weight < 0 else "+ ")
        + ("" if abs(term.weight) == 1 else f"{abs(term.weight):g} × ")
        + term.text
        for term in terms
    ]
    return " ".join(parts).removeprefix("+ ")
