"""The server that a user would write: one FastAPI process. Arguments: FOLDER PORT."""

import sys

import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool

from benchmarks.rivals.plain import Plain

plain = Plain(sys.argv[1])
app = FastAPI()


@app.get("/empty")
async def empty():
    return {}


@app.get("/v1/predict")
def predict(text: str, k: int = 10):
    return {"results": [{"text": text, "matches": plain.predict([text], k)[0]}]}


@app.post("/v1/label")
async def label(request: Request, k: int = 10):
    return {"labels": await run_in_threadpool(plain.label, await request.body(), k)}


@app.post("/v1/similar")
async def similar(request: Request, k: int = 10):
    features = await run_in_threadpool(plain.features, await request.body())
    return {"matches": plain.search(features.numpy(), k)[0]}


if __name__ == "__main__":
    assert plain.text and plain.vision
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), access_log=False)
