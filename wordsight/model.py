"""The library's face: a bundle, answering in this process."""

import os
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from wordsight import requests, results
from wordsight.build.starter import open_bundle
from wordsight.devices import choose_device
from wordsight.errors import InvalidInput, Outcome, UnreadablePicture, WordsightError
from wordsight.requests import Pair, Picture, Request, Term
from wordsight.results import Failure, ItemT, Response
from wordsight.settings import Settings
from wordsight.stages import STAGE_CLASSES, local_pipeline, run

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")

# A file's path or bytes, a PIL image, or `Picture(id=…)` for one of the gallery's.
PictureLike: TypeAlias = "str | os.PathLike[str] | bytes | Image | Picture"

# Pictures held in memory at once.
_PICTURES_AT_ONCE = 32


class Model:
    """Answers from the version that was current when it was loaded. Safe to share among threads.

    Each query takes one item or any number. A failed item has `error` and spares the others.
    The search options are `min_score`, `labels`, `path_prefix` and `one_per_label`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.version = open_bundle(settings).open()
        self.pipeline = local_pipeline(self.version, settings)

    def predict(
        self,
        texts: str | Iterable[str] = (),
        *,
        k: int = 5,
        terms: Mapping[str, float] | None = None,
        explain: bool = False,
        vectors: bool = False,
        **search: Any,
    ) -> Response[results.Prediction]:
        """The pictures that fit each text, or one weighted sum: {"horse": 1, "brown": -1}."""
        options = {"k": k, "explain": explain, "vectors": vectors, **_search(search)}
        if terms:
            summed = [Term.of(text=text, weight=weight) for text, weight in terms.items()]
            asked = [requests.PredictRequest.of(texts=_many(texts), terms=summed, **options)]
            return self._answer(results.Prediction, self.pipeline.predict, asked)
        each = (requests.PredictRequest.of(texts=b, **options) for b in self._batches(texts, k))
        return self._answer(results.Prediction, self.pipeline.predict, each)

    def similar(
        self, pictures: "PictureLike | Iterable[PictureLike]", *, k: int = 5, **search: Any
    ) -> Response[results.Similar]:
        """The gallery's pictures that look most like each picture."""
        request = requests.SimilarRequest.of(pictures=(), k=k, **_search(search))
        return self._for_pictures(results.Similar, self.pipeline.similar, request, pictures, k)

    def label(
        self, pictures: "PictureLike | Iterable[PictureLike]", *, k: int = 5, vectors: bool = False
    ) -> Response[results.Labelling]:
        """Each picture's most probable labels, and the words nearest to its meaning."""
        request = requests.LabelRequest.of(pictures=(), k=k, vectors=vectors)
        return self._for_pictures(results.Labelling, self.pipeline.label, request, pictures, k)

    def compare(self, pairs: Iterable[tuple[str, str]]) -> Response[results.Score]:
        """How alike the things that two words name would look."""
        each = (
            requests.ScoreRequest.of(pairs=[Pair.of(word=a, word2=b) for a, b in batch])
            for batch in self._batches(pairs)
        )
        return self._answer(results.Score, self.pipeline.score, each)

    def fit(self, pairs: "Iterable[tuple[str, PictureLike]]") -> Response[results.Score]:
        """How well each word fits its picture: the score that it would get as a match."""
        scores: list[results.Score] = []
        for batch in self._batches(pairs, at_most=_PICTURES_AT_ONCE):
            read = [(word, self._read(picture)) for word, picture in batch]
            sound = [Pair.of(word=w, picture=p) for w, p in read if isinstance(p, Picture)]
            answers = iter(run(self.pipeline.score(sound)))
            scores += [
                next(answers) if isinstance(p, Picture) else results.Score(error=Failure.of(p))
                for _, p in read
            ]
        return Response[results.Score](version=self.version.stamp, results=scores)

    def embed_text(self, texts: str | Iterable[str]) -> Response[results.Embedding]:
        """Each text's language vector."""
        each = (requests.EmbedTextRequest.of(texts=batch) for batch in self._batches(texts))
        return self._answer(results.Embedding, self.pipeline.embed_text, each)

    def embed_image(
        self, pictures: "PictureLike | Iterable[PictureLike]"
    ) -> Response[results.Embedding]:
        """Each picture's raw features."""
        request = requests.EmbedImageRequest.of(pictures=())
        return self._for_pictures(results.Embedding, self.pipeline.embed_image, request, pictures)

    def map(self, vectors: Iterable[Sequence[float]]) -> Response[results.Embedding]:
        """Each language vector's predicted visual vector."""
        each = (requests.MapRequest.of(vectors=batch) for batch in self._batches(vectors))
        return self._answer(results.Embedding, self.pipeline.map, each)

    def search(
        self,
        vectors: Iterable[Sequence[float]],
        *,
        k: int = 5,
        kind: str = "predicted",
        **search: Any,
    ) -> Response[results.Matches]:
        """The pictures nearest to each "predicted" vector, or to each picture's "features"."""
        each = (
            requests.SearchRequest.of(vectors=batch, k=k, kind=kind, **_search(search))
            for batch in self._batches(vectors, k)
        )
        return self._answer(results.Matches, self.pipeline.search, each)

    def thumbnail(self, picture_id: str) -> bytes:
        """A gallery picture as a JPEG."""
        (data,) = run(self.pipeline.thumbnails([picture_id]))
        if isinstance(data, WordsightError):
            raise data
        return data

    def info(self) -> results.Info:
        return self.version.info(dict.fromkeys(STAGE_CLASSES, choose_device(self.settings).name))

    def _batches(self, items: Any, k: int = 1, at_most: int | None = None) -> Iterator[list[Any]]:
        """Any number of items, in batches within a request's limits."""
        size = at_most or self.settings.max_items
        if isinstance(k, int) and k > 0:
            size = max(1, min(size, self.settings.max_items, self.settings.max_matches // k))
        remaining = iter(_many(items))
        while batch := list(islice(remaining, size)):
            yield batch

    def _answer(
        self,
        item: type[ItemT],
        query: Callable[[Any], Coroutine[Any, Any, list[ItemT]]],
        asked: Iterable[Request],
    ) -> Response[ItemT]:
        answers = [answer for each in asked for answer in run(query(each.queries(self.settings)))]
        return Response[item](version=self.version.stamp, results=answers)  # type: ignore[valid-type]

    def _for_pictures(
        self,
        item: type[ItemT],
        query: Callable[[Any], Coroutine[Any, Any, list[ItemT]]],
        request: Request,
        pictures: Any,
        k: int = 1,
    ) -> Response[ItemT]:
        """As `_answer`, where a file that cannot be opened fails only its own item."""
        response = self._answer(item, query, ())
        for batch in self._batches(pictures, k, _PICTURES_AT_ONCE):
            read = [self._read(picture) for picture in batch]
            sound = tuple(picture for picture in read if isinstance(picture, Picture))
            asked = [request.model_copy(update={"pictures": sound})] if sound else []
            answers = iter(self._answer(item, query, asked).results)
            response.results += [
                next(answers)
                if isinstance(picture, Picture)
                else item.model_validate({"path": _name(given), "error": Failure.of(picture)})
                for given, picture in zip(batch, read, strict=True)
            ]
        return response

    def _read(self, picture: "PictureLike") -> Outcome[Picture]:
        if isinstance(picture, Picture):
            return picture
        if isinstance(picture, bytes):
            return Picture(data=picture)
        if isinstance(picture, str | os.PathLike):
            try:
                with Path(picture).open("rb") as file:
                    data = file.read(self.settings.max_picture_bytes + 1)
            except OSError as error:
                return UnreadablePicture(f"The file cannot be opened: {error.strerror}.")
            return Picture(data=data, path=_name(picture))
        if not hasattr(picture, "getexif"):
            raise InvalidInput("Give a picture as a path, as bytes or as a PIL image.")
        from wordsight.pictures.decode import as_file

        try:
            return Picture(data=as_file(picture))
        except UnreadablePicture as error:
            return error


def _many(items: Any) -> Iterable[Any]:
    single = isinstance(items, str | bytes | Picture) or not isinstance(items, Iterable)
    return [items] if single else items


def _name(picture: object) -> str | None:
    if not isinstance(picture, str | os.PathLike):
        return None
    return os.fsencode(picture).decode(errors="replace")


def _search(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"labels": tuple(_many(options.get("labels") or ()))}
