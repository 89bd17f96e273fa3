import pytest

from attriscope.datamodules.encoding import read_text
from attriscope.errors import InputError

TEXT = "Café – “quoted” €5\nsecond line\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_usual_saving_gives_the_same_text(tmp_path, encoding, ending):
    (tmp_path / "a.txt").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert read_text(tmp_path / "a.txt") == TEXT


def test_a_late_accent_decides_the_encoding(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a" * 2_000_000 + "é".encode("cp1252"))
    assert read_text(tmp_path / "a.txt").endswith("aé")


def test_binary_and_missing_files_are_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(InputError, match="is not text"):
        read_text(tmp_path / "a.txt")
    with pytest.raises(InputError, match="cannot be read"):
        read_text(tmp_path / "absent.txt")


@pytest.mark.parametrize(
    "line", ["naïve ".encode() + "café".encode("cp1252"), "这部电影很好看".encode("gbk")]
)
def test_what_would_come_out_garbled_is_refused(tmp_path, line):
    (tmp_path / "a.txt").write_bytes(b"text\n" + line)
    with pytest.raises(InputError, match=r"line 2.*UTF-8"):
        read_text(tmp_path / "a.txt")
