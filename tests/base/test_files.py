import csv

import numpy as np
import pandas as pd
import pytest

from kinesica import InputError
from kinesica.base.files import (
    atomic_write,
    checksum,
    csv_text,
    data_folder,
    refuse_overwrite,
    write_text,
)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")

    def interrupted():
        with atomic_write(target) as temporary:
            temporary.write_text("half")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        interrupted()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_an_input_is_recognised_through_a_link(tmp_path):
    source, link = tmp_path / "tracks.csv", tmp_path / "link.csv"
    source.touch()
    link.symlink_to(source)
    refuse_overwrite(tmp_path / "new.csv", source)
    with pytest.raises(InputError, match="also an input"):
        refuse_overwrite(link, source)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        (" =1", "' =1"),
        ("-3", "-3"),
        ("007", "007"),
        ('a,"b"', 'a,"b"'),
    ],
)
def test_text_cannot_run_in_a_spreadsheet(tmp_path, text, written):
    write_text(csv_text(pd.DataFrame({text: [text], "x": [-1.5]})), tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [[written, "x"], [written, "-1.5"]]


def test_a_checksum_follows_content_and_not_names(tmp_path):
    for name, content in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(content)
    assert checksum(tmp_path / "a") == checksum(tmp_path / "b") != checksum(tmp_path / "c")
    assert checksum(np.arange(3)) != checksum(np.arange(1, 4))


def test_a_missing_data_set_names_the_command_that_fetches_it(tmp_path, monkeypatch):
    monkeypatch.setenv("KINESICA_DATA", str(tmp_path))
    with pytest.raises(InputError, match="kinesica download eth_ucy`"):
        data_folder("eth_ucy/zara1")
