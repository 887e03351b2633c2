import os
import shutil

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

import wordsight
from wordsight.build.pictograms import draw
from wordsight.build.update import update
from wordsight.bundle import Bundle
from wordsight.settings import Settings

pytest_plugins = [
    "tests.browsers",
    "tests.buckets",
    "tests.galleries",
    "tests.servers",
    "tests.web.guarded",
    "tests.clients.node",
]

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
hypothesis_settings.load_profile("seeded")

# A developer's own bundle is never the one under test.
os.environ.pop("WORDSIGHT_BUNDLE", None)

PICTOGRAMS = {
    "animal": "🐕🐈🐎🐄🐖🐑",
    "fruit": "🍎🍌🍇🍓🍒🍍",
    "vehicle": "🚗🚌🚚🚜🚲🚂",
    "face": "😀😢😡😴😍😱",
}


@pytest.fixture(scope="session")
def settings():
    return Settings()


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """24 pictograms, as <label>/<n>.png."""
    root = tmp_path_factory.mktemp("pictures")
    for label, symbols in PICTOGRAMS.items():
        (root / label).mkdir()
        for number, symbol in enumerate(symbols):
            (root / label / f"{number}.png").write_bytes(draw(symbol, 256))
    return root


@pytest.fixture(scope="session")
def bundle(tmp_path_factory, pictures, settings):
    """The path of a labelled bundle of `pictures`, with the blend recipe. Read only."""
    path = tmp_path_factory.mktemp("bundles") / "pictograms"
    update(Bundle(path, settings), str(pictures), settings, labels="folders", recipe="blend")
    return path


@pytest.fixture(scope="session")
def joint_bundle(tmp_path_factory, pictures):
    """The path of an unlabelled bundle of `pictures`, with every default. Read only."""
    path = tmp_path_factory.mktemp("bundles") / "joint"
    wordsight.Gallery(path).build(pictures)
    return path


@pytest.fixture
def own_bundle(bundle, tmp_path):
    """A copy of `bundle` to write to. Its objects are hard links: replace one to damage it."""
    target = tmp_path / "own-bundle"
    shutil.copytree(bundle, target, ignore=shutil.ignore_patterns("objects"))
    shutil.copytree(bundle / "objects", target / "objects", copy_function=os.link)
    return target


@pytest.fixture(scope="session")
def model(bundle):
    return wordsight.load(bundle)
