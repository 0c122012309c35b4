import gzip
from pathlib import Path

import pytest

from verify import InputError, limits
from verify.core import files


def test_an_input_is_never_written_over_even_by_another_name(tmp_path):
    source, alias = tmp_path / "model.json", tmp_path / "alias.json"
    source.write_text("mine")
    alias.symlink_to(source)
    with files.protecting_inputs(), pytest.raises(InputError, match="over an input"):
        files.write(alias, files.read_text(source).upper())
    assert source.read_text() == "mine"


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    target = tmp_path / "out.txt"
    target.write_text("old")

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        files.write(target, "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        files.read_bytes(tmp_path / "huge")


def test_text_is_utf8_with_any_line_ending(tmp_path):
    (tmp_path / "good").write_bytes("\ufeffa\r\nτ\r".encode())
    (tmp_path / "bad").write_bytes(b"a\n\xe9")
    assert files.read_text(tmp_path / "good") == "a\nτ\n"
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        files.read_text(tmp_path / "bad")


def test_a_packed_file_is_unpacked_within_the_limit(tmp_path, monkeypatch):
    (path := tmp_path / "P.VNNLIB.gz").write_bytes(gzip.compress(b"a\r\n") + gzip.compress(b"b" * 2000))
    assert files.read_text(path) == "a\n" + "b" * 2000
    assert files.format_ending(path) == ".vnnlib"
    monkeypatch.setattr(limits, "FILE_BYTES", 2000)
    with pytest.raises(InputError, match="once unpacked: larger than the limit"):
        files.read_bytes(path)


def test_a_damaged_packed_file_is_refused(tmp_path):
    whole = gzip.compress(bytes(range(40)) * 3)
    for place in range(10, len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            (tmp_path / "a.gz").write_bytes(damaged)
            with pytest.raises(InputError, match="not a whole gzip file"):
                files.read_bytes(tmp_path / "a.gz")
