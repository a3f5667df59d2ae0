"""Writes the files beside it with PyArrow and fastavro, which share no code with the libraries that Annals reads with."""
import datetime as dt
import decimal
import json
import sys

WHEN = dt.datetime(2024, 1, 31, 10, 0, 0, 123456, dt.timezone.utc)
ROWS = [
    {"id": 1, "name": "Früh", "price": decimal.Decimal("-12.50"), "born": dt.date(1969, 12, 31), "seen": WHEN,
     "tags": ["a", None], "home": {"city": "Oslo"}},
    {"id": 2, "name": None, "price": None, "born": None, "seen": None, "tags": [], "home": None},
]

if sys.argv[1] == "parquet":
    import pyarrow
    import pyarrow.parquet

    table = pyarrow.Table.from_pylist(ROWS)
    pyarrow.parquet.write_table(table, "default.parquet")
    pyarrow.parquet.write_table(table, "int96.parquet", use_deprecated_int96_timestamps=True,
                                use_compliant_nested_type=False, compression="gzip", version="1.0")
    pyarrow.parquet.write_table(table, "pages-v2.parquet", data_page_version="2.0", compression="zstd",
                                store_decimal_as_integer=True, use_dictionary=False, row_group_size=1)
else:
    import fastavro

    types = {
        "name": "string",
        "price": {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2},
        "born": {"type": "int", "logicalType": "date"},
        "seen": {"type": "long", "logicalType": "timestamp-micros"},
        "tags": {"type": "array", "items": ["null", "string"]},
        "home": {"type": "record", "name": "Home", "fields": [{"name": "city", "type": "string"}]},
    }
    schema = {"type": "record", "name": "Row", "fields": [{"name": "id", "type": "long"}]
              + [{"name": name, "type": ["null", kind]} for name, kind in types.items()]}
    with open("schema.avsc", "w") as out:
        json.dump(schema, out)
    for row in ROWS:
        with open(f"row-{row['id']}.bin", "wb") as out:
            fastavro.schemaless_writer(out, schema, row)
