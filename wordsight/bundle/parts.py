"""Parts: the files that hold pictures' raw features and thumbnails, some thousands in each."""

from typing import Any

import numpy as np
import pyarrow as pa


def part_schema(width: int) -> pa.Schema:
    # Half precision holds more digits than the encoders compute, at half the size.
    features = pa.binary(2 * width)
    return pa.schema({"id": pa.string(), "features": features, "thumbnail": pa.large_binary()})


def feature_bytes(features: np.ndarray[Any, Any]) -> bytes:
    largest = np.finfo(np.float16).max
    return features.clip(-largest, largest).astype("<f2").tobytes()


def part_features(part: pa.Table) -> np.ndarray[Any, np.dtype[np.float16]]:
    """(n_pictures, d_vision), without a copy."""
    (column,) = part["features"].chunks
    width = column.type.byte_width // 2
    return np.frombuffer(
        column.buffers()[1], "<f2", len(column) * width, column.offset * 2 * width
    ).reshape(-1, width)
