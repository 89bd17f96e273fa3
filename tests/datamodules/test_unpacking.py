"""Small files that unpack to a great deal."""

import bz2
import gzip
import shutil
import sys

import pyarrow as pa
import pytest
from pyarrow import parquet

from attriscope.datamodules import encoding, unpacking
from attriscope.datamodules.pulse.labels import read_label
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings
from tests.support.workbooks import write_workbook

CELL = "a" * 3_000_000


def read(path):
    return open_corpus(path, CorpusSettings())


@pytest.mark.parametrize("name", ["csv.gz", "jsonl.bz2", "xlsx", "parquet", "zip", "gztar"])
def test_the_limit_counts_unpacked_bytes(tmp_path, monkeypatch, name):
    path = tmp_path / f"a.{name}"
    if name == "xlsx":
        write_workbook(path, {"A": [["text"], [CELL]]})
    elif name == "parquet":
        parquet.write_table(pa.table({"text": [CELL]}), path, compression="zstd")
    elif "." in name:
        path.write_bytes((gzip if "gz" in name else bz2).compress(f'"text"\n"{CELL}"\n'.encode()))
    else:
        (tmp_path / "in").mkdir()
        (tmp_path / "in/a.txt").write_text(CELL)
        path = shutil.make_archive(tmp_path / "a", name, tmp_path / "in")
    with monkeypatch.context() as patch:
        patch.setattr(unpacking, "ANY_RATIO_BYTES", 1_000_000)
        for reader in (read, read_label) if name in ("csv.gz", "xlsx") else (read,):
            with pytest.raises(InputError, match="unpacks to over 1 MB"):
                reader(path)
    assert "over 1,000,000 characters" in read(path)[-1].skipped


@pytest.mark.parametrize("nested", [False, True])
def test_a_value_that_parquet_stores_once_counts_each_time(tmp_path, nested):
    texts = pa.DictionaryArray.from_arrays([0] * 1000, [CELL])
    texts = pa.ListArray.from_arrays(range(1001), texts) if nested else texts
    parquet.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", store_schema=False)
    with pytest.raises(InputError, match="unpacks to over 500 MB"):
        read(tmp_path / "a.parquet")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("far", ["ZZ100000", "XFD1048576"])
def test_a_far_cell_does_not_end_the_program(tmp_path, far):
    path = write_workbook(tmp_path / "a.xlsx", {"A": [["text"], ["Fine."]]}, far=far)
    with pytest.raises(InputError, match="Delete any cell far from the table"):
        read(path)


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "MAX_LINE", 100)
    (tmp_path / "a.csv").write_text("text\n" + "a" * 101)
    with pytest.raises(InputError, match="a line of over 100"):
        read(tmp_path / "a.csv")
