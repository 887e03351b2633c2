"""The default recipe through the five deployments."""

import shutil

import pytest
from wordsight_client import Client

import wordsight
from harness.answers import Close
from harness.servers import running_server, wait_for


@pytest.mark.slow
def test_both_protocols_answer_as_the_library_does_and_follow_a_pin(
    joint_bundle, pictures, tmp_path
):
    bundle = shutil.copytree(joint_bundle, tmp_path / "bundle")
    model, photo = wordsight.load(bundle), pictures / "fruit/1.png"
    texts, offered = ["a long yellow fruit", "Erdbeere", "🚜"], ["food", "a vehicle"]

    def figures(asker):
        found = asker.predict(texts, k=3, min_confidence=0).results + asker.similar(photo).results
        labels = asker.label(photo, candidates=offered).results[0].labels
        return {
            "matches": [{m.path: m.score for m in each.matches} for each in found],
            "labels": {each.label: each.score for each in labels},
            "model": asker.info().joint_model.name,
        }

    with running_server(bundle) as server:
        for address in (server.url, f"grpc://{server.grpc_address}"):
            with Client(address) as client:
                assert figures(client) == Close(figures(model))
        [text_replica] = server.replicas("text_embedding")
        assert not any("libtorch" in each.path for each in text_replica.memory_maps())

        def best():
            found = server.http.get("/v1/predict", params={"text": "Erdbeere"}).json()
            return found["results"][0]["matches"][0]["path"]

        assert best() == "fruit/3.png"
        wordsight.Gallery(bundle).pin("erdbeere", "face/0.png")
        wait_for(lambda: best() == "face/0.png", 10, "the pin")
