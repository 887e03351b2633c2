"""Reading Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from wordsight.errors import InvalidInput
from wordsight.storage.addresses import open_file, reaching, shown
from wordsight.tables.table import Batch, Table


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

    def batches(self, size: int) -> Iterator[Batch]:
        with open_parquet(self.address) as file:
            for cells in file.iter_batches(size, use_threads=False):
                yield Batch(cells.rename_columns(self.columns).cast(self.schema), {})
