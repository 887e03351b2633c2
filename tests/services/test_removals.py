"""A server stops giving a removed picture, whatever else is broken."""

import signal

import pytest

from harness.servers import running_server, wait_for
from tests.galleries import flip, stored, write

pytestmark = pytest.mark.slow

# Far above the promised two seconds, and below the 30 s after which a refusal is tried again.
PATIENCE = 10


def test_a_removal_waits_for_no_stage_and_no_version(gallery, folder, tmp_path):
    with running_server(folder) as server:

        def ask():
            return server.http.get("/v1/predict", params={"text": "cat", "k": 99})

        def ids():
            return [match["id"] for match in ask().json()["results"][0]["matches"]]

        def remove_the_best():
            best = ids()[0]
            gallery.remove(best)
            wait_for(lambda: best not in ids(), PATIENCE, "the removal")
            assert server.http.get(f"/v1/images/{best}").status_code == 404

        frozen = server.replicas("labelling") + server.replicas("image_features")
        for replica in frozen:
            replica.send_signal(signal.SIGSTOP)
        remove_the_best()
        # This version changes no file that a frozen stage reads.
        gallery.add(write(tmp_path / "more", {"dog/new.jpg": 10}))
        wait_for(lambda: len(ids()) == 6, PATIENCE, "the added picture")

        flip(stored(folder, "space/mean"))
        remove_the_best()

        # A new label changes every fitted file, so this version is refused or never loads.
        gallery.build(write(tmp_path / "photos", {"picture/new.jpg": 11}))
        flip(stored(folder, "mapping/hashes"))
        remove_the_best()
        wait_for(lambda: "refused" in server.http.get("/v1/info").json(), PATIENCE, "the refusal")

        pointer = (folder / "current.json").read_text()
        (folder / "current.json").write_text(pointer[: pointer.rindex(":")] + ':"000000000000"}')
        wait_for(lambda: ask().status_code == 503, PATIENCE, "the server to stop answering")
        assert server.http.get("/readyz").status_code == 503
        (folder / "current.json").write_text(pointer)
        wait_for(lambda: ask().status_code == 200, PATIENCE, "the server to answer again")
