"""The plain model as five Ray Serve deployments with Serve's defaults. Arguments: FOLDER PORT."""

import signal
import sys

from benchmarks.rivals.plain import Plain
from wordsight.cluster.runtime import connected


class Stage:
    def __init__(self, folder):
        self.plain = Plain(folder)

    def embed(self, text):
        return self.plain.embed([text])

    def map(self, vectors):
        return vectors @ self.plain.matrix

    def search(self, vectors):
        return self.plain.search(vectors, 10)[0]


class Gateway:
    def __init__(self, text, mapping, retrieval, *others):
        self.text, self.mapping, self.retrieval = text, mapping, retrieval

    async def __call__(self, request):
        language = self.text.embed.remote(request.query_params["text"])
        matches = await self.retrieval.search.remote(self.mapping.map.remote(language))
        return {"results": [{"matches": matches}]}


if __name__ == "__main__":
    with connected():
        from ray import serve

        # The one change from the defaults: six replicas must fit on fewer than six cores.
        small = {"ray_actor_options": {"num_cpus": 0}}
        names = ("text", "mapping", "retrieval", "image_features", "labelling")
        stages = [serve.deployment(Stage, name=name, **small).bind(sys.argv[1]) for name in names]
        serve.start(http_options={"host": "127.0.0.1", "port": int(sys.argv[2])})
        serve.run(serve.deployment(Gateway, **small).bind(*stages))
        signal.pause()
