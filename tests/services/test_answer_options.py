"""What is withheld, and `distinct`, are the same over REST and gRPC as in the library."""

from harness.answers import Close

WORDS = ["dog", "puppy", "terrorist", "hound"]


def test_distinct_and_withheld_agree_with_the_library(server, rpc, model):
    expected = model.predict(WORDS, k=2, distinct=True).model_dump()["results"]
    asked = {"texts": WORDS, "k": 2, "distinct": True}
    assert server.http.post("/v1/predict", json=asked).json()["results"] == Close(expected)
    over_grpc = rpc("Predict", **asked)["results"]
    assert over_grpc[2]["withheld"] == expected[2]["withheld"]
    assert [m["id"] for r in over_grpc for m in r.get("matches", ())] == [
        m["id"] for r in expected for m in r["matches"]
    ]


def test_a_withheld_text_has_no_picture(server, model):
    response = server.http.get("/v1/picture", params={"text": "terrorist"})
    assert response.status_code == 404
    assert response.json()["error"]["message"] == model.predict("terrorist").results[0].withheld
