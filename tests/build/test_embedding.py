import numpy as np

from wordsight.build.embedding import embed_all
from wordsight.bundle import EncoderSpec

TEXTS = [str(number % 700) for number in range(1500)]


class Counting:
    widths = (1,)

    def __init__(self, revision):
        self.specs = [EncoderSpec(kind="static", name="counting", revision=revision, width=1)]
        self.embedded = 0

    def embed(self, texts):
        self.embedded += len(texts)
        return np.array([[float(text)] for text in texts], dtype=np.float32)


def embedded(revision, folder):
    text = Counting(revision)
    assert embed_all(TEXTS, text, folder)[:, 0].tolist() == list(map(float, TEXTS))
    return text.embedded


def test_a_long_list_is_embedded_once_for_each_revision(tmp_path):
    assert [embedded(revision, tmp_path) for revision in "aab"] == [700, 0, 700]


def test_a_damaged_cache_is_written_again(tmp_path):
    embedded("a", tmp_path)
    (path,) = (tmp_path / "experience").iterdir()
    path.write_bytes(path.read_bytes()[:1000])
    assert [embedded("a", tmp_path) for _ in range(2)] == [700, 0]
