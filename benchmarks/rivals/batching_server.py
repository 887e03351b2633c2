"""The plain server with dynamic batching, on LitServe. Arguments: FOLDER PORT."""

import sys

import litserve

from benchmarks.rivals.plain import Plain


class Predict(litserve.LitAPI):
    def setup(self, device):
        self.plain = Plain(sys.argv[1])
        assert self.plain.text

    def decode_request(self, request):
        return request["texts"][0]

    def predict(self, texts):
        return self.plain.predict(list(texts), 10)

    def encode_response(self, matches):
        return {"results": [{"matches": matches}]}


if __name__ == "__main__":
    api = Predict(max_batch_size=64, batch_timeout=0.005, api_path="/v1/predict")
    litserve.LitServer(api, accelerator="cpu").run(
        host="127.0.0.1", port=int(sys.argv[2]), log_level="warning", generate_client_file=False
    )
