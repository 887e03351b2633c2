from . import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LabelFeaturesRequest(_message.Message):
    __slots__ = ("features", "k", "vectors", "candidates")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    features: _containers.RepeatedCompositeFieldContainer[_types_pb2.Vector]
    k: int
    vectors: bool
    candidates: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, features: _Optional[_Iterable[_Union[_types_pb2.Vector, _Mapping]]] = ..., k: _Optional[int] = ..., vectors: _Optional[bool] = ..., candidates: _Optional[_Iterable[str]] = ...) -> None: ...

class LabelFeaturesResponse(_message.Message):
    __slots__ = ("version", "results")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    version: str
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Labelling]
    def __init__(self, version: _Optional[str] = ..., results: _Optional[_Iterable[_Union[_types_pb2.Labelling, _Mapping]]] = ...) -> None: ...
