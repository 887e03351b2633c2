"""The only table reader and writer."""

from wordsight.tables.numbers import numbers
from wordsight.tables.reading import TABLE_SUFFIXES, read_table, read_words
from wordsight.tables.table import Batch, Table, as_text, cell_text, heading
from wordsight.tables.writing import check_writable, write_batches, write_rows

__all__ = [
    "TABLE_SUFFIXES",
    "Batch",
    "Table",
    "as_text",
    "cell_text",
    "check_writable",
    "heading",
    "numbers",
    "read_table",
    "read_words",
    "write_batches",
    "write_rows",
]
