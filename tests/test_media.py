import os

import numpy as np
import pytest
from PIL import Image

from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.features.bars import trim_bars
from subspace_gui.media.files import walk
from subspace_gui.media.label_table import read_label_table
from subspace_gui.media.pictures import read_photo
from subspace_gui.media.video import Video
from tests.made_media import shots, still, write_picture, write_video


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def test_walk_passes_over_what_is_not_media_and_survives_loops(tmp_path):
    for name in ("a/1.JPG", "a/._1.JPG", ".b/2.jpg", "a/@eaDir/3.jpg", "notes.txt", "4.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "0-alias").symlink_to(tmp_path / "a")
    os.mkfifo(tmp_path / "pipe.mp4")
    assert [file.relative for file in walk(tmp_path)] == ["4.mp4", "a/1.JPG"]


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(still(0))[..., ::-1]).save(tmp_path / "a.jpg", exif=exif, quality=95)
    photo = read_photo(tmp_path / "a.jpg", 500)
    assert (photo.width, photo.height) == (160, 90)
    assert difference(photo.picture, still(0)) < 5


def test_sixteen_bit_grey_keeps_its_tones(tmp_path):
    grey = np.tile(np.arange(256, dtype=np.uint16), (8, 1))
    photo = read_photo(write_picture(tmp_path / "a.png", grey * 257), 500)
    assert difference(photo.picture[..., 0], grey) < 1


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "empty"), (b"words", "not a picture"), (None, "damaged")]
)
def test_bad_pictures_name_their_cause(tmp_path, content, reason):
    path = write_picture(tmp_path / "a.jpg", still(0))
    path.write_bytes(path.read_bytes()[:1500] if content is None else content)
    with pytest.raises(UnreadableMedia, match=reason):
        read_photo(path, 100)


def test_a_recording_without_its_index_says_so(tmp_path):
    path = write_video(tmp_path / "a.mp4", shots(0))
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(UnreadableMedia, match="ends before its index"):
        Video(path)


def test_seeking_lands_on_the_frame_in_either_direction(tmp_path):
    frames = shots(0, 1, 2, 3)
    with Video(write_video(tmp_path / "a.mp4", frames)) as video:
        for time in (9.5, 2.9, 3.0, 0, 11.9):
            assert video.seek(time)
            assert video.time == pytest.approx(time)
            assert difference(video.frame(160).picture, frames[round(10 * time)]) < 6
        assert not video.seek(13)


@pytest.mark.parametrize("tone", [0, 16, 255])
def test_bars_are_trimmed(tone):
    barred = np.pad(still(0), ((20, 20), (31, 31), (0, 0)), constant_values=tone)
    assert np.array_equal(trim_bars(barred), still(0))


@pytest.mark.parametrize(
    "text",
    [
        'a/1.jpg,Zoë\nb/1.jpg,"Li, M"\n',
        '\ufeffpath,label\r\n\r\na\\1.jpg,Zoë\r\n"b\\1.jpg","Li, M"\r\n,\r\n',
        "My labels, 2026\n\nFile;Label\nC:\\photos\\a\\1.JPG; Zoë \n./b/1.jpg;Li, M\n",
        "no\tlabel\tpath\n1\tZoe\u0308\ta/1.jpg\n2\tLi, M\tb/1.jpg\n",
    ],
)
def test_label_tables_as_spreadsheets_save_them(tmp_path, text):
    files = [tmp_path / "a/1.jpg", tmp_path / "b/1.jpg"]
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = read_label_table(tmp_path / "t.csv", files)
    assert (table.labels, table.unmatched) == ({files[0]: {"Zoë"}, files[1]: {"Li, M"}}, [])


def test_label_rows_that_name_no_single_file_are_reported(tmp_path):
    (tmp_path / "t.csv").write_text("1.jpg,x\n2.jpg,y\n")
    table = read_label_table(tmp_path / "t.csv", [tmp_path / "a/1.jpg", tmp_path / "b/1.jpg"])
    assert not table.labels
    assert ["2 files" in table.unmatched[0], "no file" in table.unmatched[1]] == [True, True]
    (tmp_path / "t.csv").write_bytes("1.jpg,Zoë".encode("cp1252"))
    with pytest.raises(SubspaceError, match="UTF-8"):
        read_label_table(tmp_path / "t.csv", [])
