import os
import time
from pathlib import Path

import psutil
import pytest

from subspace_gui.core import isolation, processes
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.isolation import cancelled_by, isolated, isolated_stream
from tests.made_media import shots, still, write_picture, write_video


@isolated
def decode(path, *_):
    if path.stem == "crash":
        os.abort()
    if path.stem == "hang":
        time.sleep(1000)
    if path.stem == "bad":
        raise UnreadableMedia("It is bad.")
    return os.getpid(), path


def count_then_crash(*_):
    yield from (1, 2)
    os.abort()


def test_calls_share_a_worker_until_one_crashes_it(tmp_path, monkeypatch):
    worker, _ = decode(Path("a"))
    with pytest.raises(UnreadableMedia, match="It is bad"):
        decode(Path("bad"))
    monkeypatch.chdir(tmp_path)
    assert decode(Path("a")) == (worker, tmp_path / "a")
    with pytest.raises(UnreadableMedia, match="The decoder crashed on it"):
        decode(Path("crash"))
    assert decode(Path("a"))[0] not in (worker, os.getpid())


def test_a_hang_is_an_error(monkeypatch):
    worker, _ = decode(Path("a"))
    monkeypatch.setattr(processes, "SECONDS_OF_SILENCE", 0.5)
    with pytest.raises(UnreadableMedia, match="The decoder hung on it"):
        decode(Path("hang"))
    assert not psutil.pid_exists(worker)


def test_waiting_can_be_cancelled():
    def cancel():
        raise KeyboardInterrupt

    worker, _ = decode(Path("a"))
    with pytest.raises(KeyboardInterrupt), cancelled_by(cancel):
        decode(Path("hang"))
    assert not psutil.pid_exists(worker)


def test_a_stream_gives_what_came_before_the_crash():
    stream = isolated_stream(count_then_crash)
    assert (next(stream), next(stream)) == (1, 2)
    with pytest.raises(UnreadableMedia, match="crashed"):
        next(stream)


def test_a_worker_that_was_started_ahead_answers_the_first_call():
    isolation.stop_idle_workers()
    isolation.start_ahead(__name__)
    (worker,) = psutil.Process().children()
    assert decode(Path("a"))[0] == worker.pid


@pytest.mark.parametrize("is_clip", [False, True])
def test_a_query_survives_a_decoder_that_dies(library, photos, tmp_path, monkeypatch, is_clip):
    library.index(photos, train=False)
    query = (
        write_video(tmp_path / "q.mp4", shots(0))
        if is_clip
        else write_picture(tmp_path / "q.png", still(0))
    )
    assert library.query(query).hits[0].path.name == "0.png"
    (worker, *_) = reversed(isolation._idle)
    send = worker.send
    monkeypatch.setattr(worker, "send", lambda *_: send(os._exit, 1))
    with pytest.raises(UnreadableMedia, match="crashed"):
        library.query(query)
    assert library.query(query).hits[0].path.name == "0.png"
