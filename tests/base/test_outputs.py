import pytest

from kinesica import InputError
from kinesica.base.outputs import is_output, write_output


def write(file, text):
    with write_output(file) as temporary:
        temporary.write_text(text)


def test_an_output_is_known_and_replaced_until_the_user_changes_it(tmp_path):
    file = tmp_path / "new" / "gestures.bvh"
    write(file, "first")
    write(file, "second")
    assert is_output(file)
    file.write_text("the user's edit")
    assert not is_output(file)
    with pytest.raises(InputError, match="would be overwritten"):
        write(file, "third")
    assert file.read_text() == "the user's edit"


def test_a_file_that_appears_during_the_write_is_kept(tmp_path):
    file = tmp_path / "votes.csv"

    def race():
        with write_output(file) as temporary:
            temporary.write_text("ours")
            file.write_text("theirs")

    with pytest.raises(InputError):
        race()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


def test_a_copy_under_another_name_is_the_users(tmp_path):
    write(tmp_path / "my take.bvh", "motion")
    (tmp_path / "take.bvh").write_text("motion")
    assert not is_output(tmp_path / "take.bvh")


def test_the_preview_of_a_released_run_is_an_output(tmp_path):
    for name in ("gestures.bvh", "gestures.html", "take.bvh"):
        (tmp_path / name).touch()
    assert not is_output(tmp_path / "gestures.bvh")
    (tmp_path / "data.sha256").touch()
    assert is_output(tmp_path / "gestures.bvh")
    assert not is_output(tmp_path / "take.bvh")
