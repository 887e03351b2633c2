"""Training word vectors as the first paper did: CBOW, streamed from a corpus of plain text."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from wordsight.display.progress import progress
from wordsight.errors import InvalidInput
from wordsight.storage.files import atomic
from wordsight.text.static import WORDS

# gensim drops what follows the 10,000th word of a sentence.
_LONGEST = 10_000
_BLOCK = 2**20


class Corpus:
    """The lower-cased words of each line of a file, or of a folder's files. It can be reread."""

    def __init__(self, path: Path) -> None:
        found = sorted(path.rglob("*")) if path.is_dir() else [path]
        self._files = [f for f in found if f.is_file() and not f.name.startswith(".")]
        if not self._files:
            raise InvalidInput(f"There is no text at {path}.")

    def __iter__(self) -> Iterator[list[str]]:
        for path in self._files:
            for line in _lines(path):
                words = WORDS.findall(unicodedata.normalize("NFC", line).lower())
                for start in range(0, len(words), _LONGEST):
                    yield words[start : start + _LONGEST]


def _lines(path: Path) -> Iterator[str]:
    """Some corpora are one line of gigabytes, so a long line comes in pieces, cut at a space."""
    from gensim.utils import open as open_compressed

    try:
        with open_compressed(str(path), "r", encoding="utf-8-sig") as file:
            rest = ""
            while piece := file.readline(_BLOCK):
                line, rest = rest + piece, ""
                if len(piece) == _BLOCK and " " in line and not line.endswith("\n"):
                    line, rest = line.rsplit(" ", 1)
                yield line
            yield rest
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError) as error:
        raise InvalidInput(f"{path} cannot be read: {error}.") from None


def train_vectors(
    corpus: Path,
    out: Path,
    *,
    dimensions: int,
    window: int,
    negative: int,
    subsampling: float,
    words: int,
    min_count: int,
    epochs: int,
    workers: int,
    seed: int,
) -> int:
    """Write word2vec's binary format (text for .txt and .vec), and return the number of words."""
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    if out.resolve() == corpus.resolve() or corpus.resolve() in out.resolve().parents:
        raise InvalidInput("--out lies in the corpus. Name a file elsewhere.")
    sentences = Corpus(corpus)
    model = Word2Vec(
        sg=0,
        vector_size=dimensions,
        window=window,
        negative=negative,
        sample=subsampling,
        max_final_vocab=words,
        min_count=min_count,
        workers=workers,
        seed=seed,
    )
    # This pass reads every file, so a bad one is reported here and not in a training thread.
    model.build_vocab(sentences)
    if not len(model.wv):
        raise InvalidInput(
            f"No word occurs {min_count} times in {corpus}. Give more text, or lower --min-count."
        )
    with atomic(out) as partial, progress("Training", epochs) as advance:

        class Advance(CallbackAny2Vec):
            def on_epoch_end(self, model: Word2Vec) -> None:
                advance(1)

        partial.touch()  # an unwritable place fails now, and not after hours
        model.train(
            sentences, total_examples=model.corpus_count, epochs=epochs, callbacks=[Advance()]
        )
        model.wv.save_word2vec_format(
            str(partial), binary=out.suffix.lower() not in (".txt", ".vec")
        )
    return len(model.wv)
