"""The client against a server with a key, low limits and markup in its gallery."""

import asyncio
import base64
import io
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from PIL import Image
from wordsight_client import AsyncClient, Client, Unauthenticated

from tests.clients.forms import FORMS, connected
from tests.web.guarded import KEY, LIMITS, MARKUP


@pytest.fixture(params=FORMS)
def client(request, guarded_server):
    with connected(request.param, guarded_server, api_key=KEY) as client:
        yield client


@pytest.mark.parametrize("form", FORMS)
def test_a_wrong_key_is_refused(form, guarded_server):
    with connected(form, guarded_server, api_key="guess") as client, pytest.raises(Unauthenticated):
        client.predict("dog")


def test_the_address_and_key_come_from_the_environment(guarded_server, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_URL", guarded_server.url + "/")
    monkeypatch.setenv("WORDSIGHT_API_KEY", KEY + "\n")
    with Client() as client:
        [match] = client.predict("dog", k=1).results[0].matches
    assert httpx.get(guarded_server.url + match.url, trust_env=False).status_code == 200


def test_lists_are_split_by_the_servers_own_limits(client):
    texts = np.array([f"{number} dogs" for number in range(3 * LIMITS["max_items"] + 1)])
    for k in (1, np.int64(LIMITS["max_k"])):
        assert [result.text for result in client.predict(texts, k=k).results] == list(texts)


def test_large_pictures_are_split_and_an_oversized_one_fails_alone(client, pictures):
    limit = LIMITS["max_picture_bytes"]
    data = (pictures / "fruit" / "1.png").read_bytes()
    padded = [data.ljust(size, b"\0") for size in (limit, limit + 1, limit, limit)]
    results = client.similar(padded, k=1).results
    assert results.pop(1).error.code == "limit_exceeded"
    assert [result.matches[0].path for result in results] == ["fruit/1.png"] * 3


def test_a_notebook_shows_pictures_and_text_as_text(client):
    response = client.predict(
        ["<b>$5 or $6", ""], k=2, labels=[MARKUP, "fruit"], one_per_label=True
    )
    html = response._repr_html_()
    assert "&lt;img src=x onerror" in html and MARKUP not in html
    assert "&lt;b&gt;<span>$</span>5" in html and "The text is empty" in html
    assert KEY not in html and "signature" not in html
    shown = [base64.b64decode(each) for each in re.findall(r'base64,([^"]+)"', html)]
    assert shown == [client.thumbnail(match.id) for match in response.results[0].matches]
    assert response.results[0].matches[0]._repr_html_().count("<img ") == 1
    assert client.embed_text("dog")._repr_html_() is None


def test_a_pickled_result_keeps_its_fields_but_not_the_key(client):
    response = client.predict("dog")
    assert pickle.loads(pickle.dumps(response)) == response
    assert KEY.encode() not in pickle.dumps(response)


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_one_client_serves_many_tasks_or_threads(scheme, guarded_server):
    url = guarded_server.url if scheme == "http" else f"grpc://{guarded_server.grpc_address}"
    texts = [f"{number} cats" for number in range(24)]

    async def together():
        async with AsyncClient(url, api_key=KEY) as client:
            with Client(url, api_key=KEY) as blocking:  # as in a notebook, whose loop is running
                assert blocking.info().pictures == 25
            return await asyncio.gather(*map(client.predict, texts))

    with Client(url, api_key=KEY) as client, ThreadPoolExecutor(4) as threads:
        for responses in (asyncio.run(together()), threads.map(client.predict, texts)):
            assert [response.results[0].text for response in responses] == texts


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("P", "GIF"),
        ("RGBA", "PNG"),
        ("I;16", "PNG"),
        ("RGB", "JPEG"),
        ("CMYK", "JPEG"),
        ("F", "TIFF"),
    ],
)
def test_an_image_gives_what_its_file_gives(mode, kind, guarded_server, pictures):
    drawn = Image.open(pictures / "vehicle" / "3.png").resize((96, 64))
    picture = drawn.convert("RGB").convert("L" if mode in ("I;16", "F") else "RGB").convert(mode)
    if mode == "I;16":
        picture = picture.point(lambda level: level * 257)
    exif, file = Image.Exif(), io.BytesIO()
    exif[274] = 6
    clear = {"transparency": picture.getpixel((48, 32))} if mode == "P" else {}
    picture.save(file, kind, exif=exif, **clear)
    with Client(guarded_server.url, api_key=KEY) as client:
        saved, opened = client.embed_image([file.getvalue(), Image.open(file)]).results
    assert opened.vector == pytest.approx(saved.vector, abs=0.05)
