import os
import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.footage import ffmpeg
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.indexes.index import Recipe
from subspace_gui.indexing.read import read_file
from subspace_gui.media.arrays import read_dataset
from subspace_gui.media.files import walk
from subspace_gui.media.label_table import read_label_table
from subspace_gui.media.photos import read_photo
from subspace_gui.media.pictures import agreement, trim_bars
from subspace_gui.media.video import Video
from tests.made_media import difference, shots, still, write_picture, write_video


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


def test_limits_are_refused_from_the_header_alone(tmp_path):
    header = struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(bytes(100))), (b"IEND", b"")]
    body = (
        struct.pack(">I", len(d)) + k + d + struct.pack(">I", zlib.crc32(k + d)) for k, d in chunks
    )
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(body))
    with pytest.raises(UnreadableMedia, match="1000 megapixels"):
        read_photo(tmp_path / "a.png", 100)

    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**5)}
        )
    with pytest.raises(UnreadableMedia, match="too large"):
        read_dataset(tmp_path / "a.npz")

    write_picture(tmp_path.joinpath("deep", *"d" * 101, "a.png"), still(0))
    write_picture(tmp_path.joinpath("deep", *"d" * 100, "b.png"), still(0))
    assert [file.problem for file in walk(tmp_path / "deep")] == [
        None,
        "It is over 100 folders deep.",
    ]


@pytest.mark.parametrize("mode", ["1", "RGB"])
def test_a_huge_scan_is_shrunk_and_turned_upright(tmp_path, mode):
    scan = Image.new(mode, (20_000, 18_000) if mode == "1" else (8000, 7200), "white")
    scan.paste("black", (0, 0, scan.width // 2, scan.height // 2))
    (exif := Image.Exif())[274] = 6
    scan.save(tmp_path / "scan.png", exif=exif, compress_level=1)
    photo = read_photo(tmp_path / "scan.png", 100)
    assert (photo.picture.shape, photo.width) == ((100, 90, 3), scan.height)
    assert (photo.picture[10, 10, 0], photo.picture[10, 80, 0]) == (255, 0)


def test_thumbnails_and_previews_are_upright_with_square_pixels(tmp_path):
    flat = write_video(tmp_path / "flat.mp4", shots(0, seconds=1))
    # Stored sideways and squeezed, with tags that undo both.
    ffmpeg("-i", flat, "-vf", "transpose=1,scale=90:80,setsar=1/2", tmp_path / "odd.mp4")
    ffmpeg(
        "-i", tmp_path / "odd.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "a.mp4"
    )
    with Video(tmp_path / "a.mp4") as video:
        video.seek(0)
        preview = video.frame(160).picture
    ((piece,),) = read_file(tmp_path / "a.mp4", [Recipe("scenes", None)]).pieces.values()
    for shown in (preview, cv2.imdecode(np.frombuffer(piece.thumbnail, np.uint8), 1)):
        assert shown.shape[1] / shown.shape[0] == pytest.approx(16 / 9, abs=0.05)
        assert agreement(shown, still(0)) > 0.9
