import bz2
import gzip
import lzma

import pyarrow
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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("start", ["A fine film. ", "A fine film.\n"])
def test_a_late_accent_decides_the_encoding(tmp_path, encoding, start):
    (tmp_path / "a.txt").write_bytes(f"{start * 160_000}A café".encode(encoding))
    assert read_text(tmp_path / "a.txt").endswith("A café")


def test_binary_and_missing_files_are_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(InputError, match="is not text"):
        read_text(tmp_path / "a.txt")
    with pytest.raises(InputError, match="cannot be read"):
        read_text(tmp_path / "absent.txt")


def test_a_mix_of_encodings_is_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes("text\nnaïve ".encode() + "café".encode("cp1252"))
    with pytest.raises(InputError, match=r"mixes encodings.*UTF-8"):
        read_text(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1250", "Świetny film, byłem zachwycony grą aktorów."),
        ("iso8859-2", "Świetny film, byłem zachwycony grą aktorów."),
        ("cp1251", "Отличный фильм, мне понравилось."),
        ("koi8-r", "Отличный фильм, мне понравилось."),
        ("cp1253", "Πολύ καλή ταινία"),
        ("cp1254", "Çok güzel bir film, beğendim, ışık iyi."),
        ("mac-roman", "Un café très agréable, “déjà vu”."),
        ("gbk", "这部电影很好看"),
        ("cp932", "この映画は面白い"),
        ("cp949", "이 영화는 재미있다"),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 30_000])
def test_other_code_pages(tmp_path, encoding, line, rows_before):
    text = "text\n" + "A fine film.\n" * rows_before + f"{line}\n" * 12
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_few_accents_that_fit_two_code_pages_are_read_as_windows_has_them(tmp_path):
    text = (
        '"so good!!! :-) #blessed @ann http://a.b/c?d=1,2 0"|"1"\n'
        '"It broke within a week Un café très agréable"|"0"\n"I would see it again. 2"|"0"\n'
    )
    (tmp_path / "a.txt").write_bytes(text.encode("cp1252"))
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        (".gz", gzip.compress),
        (".bz2", bz2.compress),
        (".xz", lzma.compress),
        (".zst", lambda data: pyarrow.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files_whole_and_cut(tmp_path, suffix, pack):
    path, packed = tmp_path / f"a.txt{suffix}", pack(TEXT.encode("utf-16"))
    path.write_bytes(packed)
    assert read_text(path) == TEXT
    for broken in (packed[:-9], TEXT.encode()):
        path.write_bytes(broken)
        with pytest.raises(InputError, match="is cut, or no"):
            read_text(path)
