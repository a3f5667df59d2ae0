"""Reads a table with PyIceberg, given its metadata file. Prints its rows as JSON Lines or, with --time, the seconds taken."""

import json
import sys
import time

import pyiceberg.io.pyarrow  # The scan would import it, and that is no part of its time.
from pyiceberg.table import StaticTable

start = time.perf_counter()
rows = StaticTable.from_metadata(sys.argv[1]).scan().to_arrow()
if "--time" in sys.argv:
    print(time.perf_counter() - start, rows.num_rows)
else:
    for row in rows.to_pylist():
        print(json.dumps(row, default=lambda instant: instant.isoformat().replace("+00:00", "Z")))
