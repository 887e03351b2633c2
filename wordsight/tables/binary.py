"""Parquet files and Excel workbooks."""

import datetime
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from wordsight.addresses import open_file, reaching, shown
from wordsight.errors import InvalidInput
from wordsight.tables.grids import TOP_ROWS, GridTable, Row, is_blank, likely_header, named_header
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


def workbook_table(address: str, expect: Collection[str]) -> Table:
    """The one visible sheet that names an expected column, or else the first with any cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    name = shown(address)
    try:
        with open_file(address) as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = (s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        sheets = [book.get_sheet_by_name(sheet.name, load_merged_cells=False) for sheet in visible]
    except CalamineError as error:
        raise InvalidInput(
            f"{name} cannot be read as a workbook ({error}). Save it again, with no password."
        ) from None
    tops = [(sheet, list(islice(_rows(sheet), TOP_ROWS))) for sheet in sheets if sheet.height]
    tops = [(sheet, top) for sheet, top in tops if not all(map(is_blank, top))]
    if not tops:
        raise InvalidInput(f"{name} is empty.")
    named = [(s, top, at) for s, top in tops if (at := named_header(top, expect)) is not None]
    if len(named) > 1:
        titles = ", ".join(sheet.name for sheet, _, _ in named)
        raise InvalidInput(
            f"{name} has several sheets that could be meant ({titles}). Hide the others, or "
            "save the one that you mean as a file of its own."
        )
    sheet, top, header = named[0] if named else (*tops[0], likely_header(tops[0][1], name))
    return GridTable(address, partial(_rows, sheet), top, header)


def _rows(sheet: Any) -> Iterator[Row]:
    for row in sheet.iter_rows(preserve_errors=True):
        yield [cell if isinstance(cell, str) else _displayed(cell) for cell in row]


def _displayed(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()  # a spreadsheet makes a truth value of the word "true"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(getattr(cell, "value", cell))  # an error's value is its text, such as #N/A
