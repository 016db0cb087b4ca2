"""Some columns of a parquet file that the results have just been made from.

Making them validated each file whole. Doing so again would be most of the time that a small site
takes, so only the page checksums are checked here.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def batches(path: Path, names: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, names, use_threads=False)
