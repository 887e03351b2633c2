"""A gateway with no Ray: its real dispatcher and listeners, with the library behind them."""

import asyncio
import threading
from collections import defaultdict
from contextlib import contextmanager
from itertools import groupby
from types import SimpleNamespace

from wordsight_services.gateway.dispatch.dispatcher import Dispatcher
from wordsight_services.gateway.listeners import Listeners

from harness.servers import free_ports
from wordsight.settings import ServerSettings


class LocalPipeline:
    """Answers batches from a Model, and notes them. A batch of uploaded pictures never ends."""

    def __init__(self, model):
        self._model = model
        self.version = model.version
        self.batches = []
        model.predict("pear")  # loads the stages, which could take longer than a request may

    async def predict(self, queries):
        self.batches.append(queries)
        await asyncio.sleep(0)  # as a call to a stage does
        results = []
        for (search, vectors), alike in groupby(queries, lambda each: (each.search, each.vectors)):
            texts = [query.text for query in alike]
            results += self._model.predict(texts, vectors=vectors, **search._asdict()).results
        return results

    async def similar(self, queries):
        if queries[0].picture.data:
            await asyncio.Event().wait()
        return self._model.similar([query.picture for query in queries]).results

    async def thumbnails(self, ids):
        return [self._model.thumbnail(each) for each in ids]


def local_dispatcher(model, **settings):
    async def ready():
        return True

    hops = defaultdict(lambda: SimpleNamespace(replicas=1))
    dispatcher = Dispatcher(hops, ServerSettings(bundle=str(model.settings.bundle), **settings))
    served = SimpleNamespace(stamp=model.version.stamp, pipeline=LocalPipeline(model))
    dispatcher.versions = SimpleNamespace(served=served, ready=ready, info=model.info)
    return dispatcher


@contextmanager
def local_gateway(model, **settings):
    """Listen on two free ports, on a thread of this process, and yield the dispatcher."""
    port, grpc_port = free_ports(2)
    dispatcher = local_dispatcher(model, port=port, grpc_port=grpc_port, **settings)
    started, stop = threading.Event(), threading.Event()

    async def serve():
        listeners = Listeners(dispatcher)
        await listeners.start()
        started.set()
        await asyncio.to_thread(stop.wait)
        await listeners.drain()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        assert started.wait(60)
        yield dispatcher
    finally:
        stop.set()
        thread.join()
