"""Reading Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from wordsight.errors import InvalidInput
from wordsight.storage.addresses import open_file, reaching, shown
from wordsight.tables.table import BATCH_BYTES, Batch, Table, grouped

# A file's metadata does not tell how large its rows are once unpacked, so few are read at a time.
_ROWS_AT_ONCE = 64


@contextmanager
def open_parquet(address: str) -> Iterator[Any]:
    """A Parquet file that streams, however large its row groups are."""
    import pyarrow.parquet as pq

    with reaching(address), open_file(address, block_size=2**20) as file:
        try:
            yield pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        except pa.ArrowInvalid as error:
            raise InvalidInput(f"{shown(address)} is not a sound Parquet file: {error}") from None


class ParquetTable(Table):
    def __init__(self, address: str) -> None:
        with open_parquet(address) as file:
            # Each batch would bring its own dictionary, which an Arrow file cannot hold.
            fields = [
                field.with_type(field.type.value_type)
                if pa.types.is_dictionary(field.type)
                else field
                for field in file.schema_arrow
            ]
        super().__init__(address, pa.schema(fields))

    def batches(self, size: int, max_bytes: int = BATCH_BYTES) -> Iterator[Batch]:
        rows = min(size, _ROWS_AT_ONCE)
        pieces = self._pieces(rows, max_bytes)
        for group in grouped(pieces, size // rows, max_bytes, lambda piece: piece.nbytes):
            yield Batch(pa.concat_batches(group), {})

    def _pieces(self, rows: int, max_bytes: int) -> Iterator[pa.RecordBatch]:
        with open_parquet(self.address) as file:
            for cells in file.iter_batches(rows, use_threads=False):
                piece = cells.rename_columns(self.columns).cast(self.schema)
                step = max(1, len(piece) * max_bytes // (piece.nbytes + 1))
                yield from (piece.slice(start, step) for start in range(0, len(piece), step))
