import bz2
import gzip
import hashlib
import io
import json
import pickle
import zipfile

import numpy as np
import pytest

from tests.commands import wordsight
from tests.needs import shared
from wordsight.build.options import DEFAULT_TEXT
from wordsight.errors import InvalidInput
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders
from wordsight.text.training import Corpus

VECTORS = {"horse": [1, 0, 0], "Apple": [0, 1, 0], "apple": [0, 0, 1], "ice_cream": [1, 1, 1.5]}
GLOVE = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in VECTORS.items()).encode()
TEXT = b"4 3\n" + GLOVE
BINARY = b"4 3\n" + b"".join(
    word.encode() + b" " + np.array(v, "<f4").tobytes() for word, v in VECTORS.items()
)


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("v.vec", data)
    return out.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(name, data):
        (tmp_path / name).write_bytes(data)
        return TextEncoders.create([str(tmp_path / name)], None, Settings(cache_dir=tmp_path))

    return load


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("v.txt", TEXT),
        ("v.bin", BINARY),
        ("glove.txt", GLOVE),
        ("v.tsv", GLOVE.replace(b" ", b"\t")),
        ("windows.txt", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n\r\n")),
        ("repeat.txt", GLOVE + b"horse 9 9 9\n. . . 1 2 3\n"),
        ("blank.vec", b"5 3\n" + GLOVE.replace(b"Apple", b" 4 5 6\nApple")),
        ("blank first.txt", b" -0.4 5 6\n" + GLOVE),
        ("blank.bin", BINARY.replace(b"4 3\n", b"5 3\n " + bytes(12))),
        ("indented.txt", b" " + TEXT.replace(b"\n", b"\n ")),
        ("v.bin.gz", gzip.compress(BINARY, mtime=0)),
        ("v.txt.bz2", bz2.compress(GLOVE)),
        ("v.zip", zipped(TEXT)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_of_file_gives_the_same_vectors(load, name, data):
    assert load(name, data).embed(list(VECTORS)).tolist() == list(VECTORS.values())


@pytest.mark.parametrize(
    "data",
    [BINARY[:-5], TEXT[:-5], TEXT[: TEXT.index(b"ice")], GLOVE[:-5], b"", pickle.dumps(VECTORS)],
)
def test_a_truncated_file_or_a_pickle_is_refused_by_name(load, data):
    with pytest.raises(InvalidInput, match=r"cut\.bin is not a whole"):
        load("cut.bin", data)


def test_fasttexts_own_binary_loads(load):
    from gensim.models import fasttext

    trained = fasttext.FastText([["red", "horse"]] * 9, vector_size=4, bucket=20, workers=1)
    fasttext.save_facebook_model(trained, saved := io.BytesIO())
    vectors = load("ft.bin", saved.getvalue()).embed(["horse"])
    np.testing.assert_allclose(vectors[0], trained.wv["horse"], atol=1e-6)


def test_a_gensim_download_is_read_and_its_script_is_not_run(tmp_path, monkeypatch):
    """gensim's own downloader, with a folder in place of its server."""
    from gensim import downloader

    data, release = gzip.compress(BINARY), tmp_path / "server/tiny"
    release.mkdir(parents=True)
    (release / "tiny.gz").write_bytes(data)
    (release / "__init__.py").write_text("raise SystemExit('The script ran.')")
    facts = {"parts": 1, "checksum": hashlib.md5(data).hexdigest(), "file_name": "tiny.gz"}
    listing = json.dumps({"corpora": {"text8": {}}, "models": {"tiny": facts}}).encode()
    monkeypatch.setattr(downloader, "urlopen", lambda url: io.BytesIO(listing))
    monkeypatch.setattr(downloader, "DOWNLOAD_BASE_URL", release.parent.as_uri())
    monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path / "gensim-data"))
    settings = Settings(cache_dir=tmp_path)
    vectors = TextEncoders.create(["gensim:tiny"], None, settings).embed(list(VECTORS))
    assert vectors.tolist() == list(VECTORS.values())
    with pytest.raises(InvalidInput, match="It has tiny"):
        TextEncoders.create(["gensim:text8"], None, settings)


def test_case_is_exact_first_and_phrases_compose(load):
    vectors = load("v.txt", TEXT).embed(["Apple", "APPLE", "ice cream", "horse, apple!"])
    assert vectors.tolist() == [[0, 1, 0], [0, 0, 1], [1, 1, 1.5], [0.5, 0, 0.5]]


def test_an_unknown_word_fails_its_phrase_and_gets_near_spellings(load):
    encoders = load("v.txt", TEXT)
    assert not encoders.embed(["apple hrose"]).any()
    assert '"hrose". Did you mean horse?' in str(encoders.unknown("apple hrose"))


def test_encoders_are_concatenated(tmp_path, settings):
    (tmp_path / "v.txt").write_bytes(TEXT)
    both = TextEncoders.create([DEFAULT_TEXT, str(tmp_path / "v.txt")], None, settings)
    known, unknown = both.embed(["horse", "jealousy"])
    assert known[384:].tolist() == [1, 0, 0]
    assert unknown[:384].any() and not unknown[384:].any()


def test_gensims_sample_files_load(load):
    widths = {
        path.name: load(path.name, path.read_bytes()).widths
        for path in shared("vector-formats").iterdir()
    }
    assert sorted(widths.values()) == [[10], [10], [50], [300]]


def test_training_puts_words_of_one_context_together(tmp_path, settings):
    rng = np.random.default_rng(0)
    topics = [["Cat", "dog", "fur", "paw"], ["car", "bus", "road", "wheel"]]
    lines = (" ".join(rng.choice(topics[n % 2], 8)) + "." for n in range(600))
    (tmp_path / "corpus.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    out = tmp_path / "out.bin"
    options = ["--out", out, "--dimensions", 8, "--subsampling", 0, "--workers", 1]
    assert "8 words" in wordsight("train-vectors", tmp_path / "corpus.txt.gz", *options).stdout
    cat, dog, bus = TextEncoders.create([str(out)], None, Settings(cache_dir=tmp_path)).embed(
        ["cat", "dog", "bus"]
    )
    assert np.linalg.norm(cat - dog) < np.linalg.norm(cat - bus) / 2


def test_a_corpus_of_one_long_line_loses_no_word(tmp_path):
    (tmp_path / "line.txt").write_text("abcdef " * 400_000)
    sentences = list(Corpus(tmp_path / "line.txt"))
    assert max(map(len, sentences)) <= 10_000
    assert [word for sentence in sentences for word in sentence] == ["abcdef"] * 400_000


def test_a_corpus_with_loose_accents_keeps_its_words_whole(tmp_path):
    (tmp_path / "mac.txt").write_text("Cre\u0300me bru\u0302le\u0301e", encoding="utf-8")
    assert next(iter(Corpus(tmp_path / "mac.txt"))) == ["crème", "brûlée"]


def test_words_with_combining_marks_stay_whole_in_training_and_in_queries(tmp_path, load):
    words = ["हिन्दी", "น้ำ", "தமிழ்", "می\u200cروم"]
    (tmp_path / "corpus.txt").write_text("। ".join(words), encoding="utf-8")
    assert next(iter(Corpus(tmp_path / "corpus.txt"))) == words
    assert load("v.txt", "हिन्दी 1 2 3".encode()).embed(["हिन्दी।"]).tolist() == [[1, 2, 3]]
