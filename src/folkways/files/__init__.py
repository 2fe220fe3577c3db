"""One tolerant reader and one safe writer, for files as people save them."""

from folkways.files.downloads import download
from folkways.files.encodings import read_text
from folkways.files.json_files import read_json
from folkways.files.output import protect, write_atomically, write_table
from folkways.files.rows import Row
from folkways.files.tables import read_table

__all__ = [
    "Row",
    "download",
    "protect",
    "read_json",
    "read_table",
    "read_text",
    "write_atomically",
    "write_table",
]
