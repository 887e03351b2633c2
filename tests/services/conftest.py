import subprocess

import grpc
import pytest
from google.protobuf import message_factory
from google.protobuf.json_format import MessageToDict
from wordsight_services.gateway.grpc.services import SERVICES

from tests.needs import program

METHODS = {method.name: method for service in SERVICES for method in service.methods}


class Rpc:
    """`rpc("Predict", texts=["dog"])` gives the response as a dict, shaped like REST's."""

    def __init__(self, channel):
        self.channel = channel

    def raw(self, name, data, **options):
        path = f"/{METHODS[name].containing_service.full_name}/{name}"
        reply = self.channel.unary_unary(path)(data, **{"timeout": 300} | options)
        return message_factory.GetMessageClass(METHODS[name].output_type).FromString(reply)

    def __call__(self, name, metadata=(), **fields):
        request = message_factory.GetMessageClass(METHODS[name].input_type)(**fields)
        reply = self.raw(name, request.SerializeToString(), metadata=metadata)
        return MessageToDict(reply, preserving_proto_field_name=True)

    def refusal(self, name, data=None, **fields):
        """The status and Wordsight's code of a call that fails."""
        with pytest.raises(grpc.RpcError) as caught:
            self(name, **fields) if data is None else self.raw(name, data)
        trailers = dict(caught.value.trailing_metadata())
        return caught.value.code().name, trailers.get("wordsight-code")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout key -out cert"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *command.split(), *names], cwd=folder, check=True)
    return folder / "cert"


@pytest.fixture
def rpc_over():
    return Rpc


@pytest.fixture
def rpc(server):
    options = [("grpc.max_receive_message_length", -1)]
    with grpc.insecure_channel(server.grpc_address, options) as channel:
        yield Rpc(channel)


@pytest.fixture
def dog(pictures):
    return (pictures / "animal" / "0.png").read_bytes()
