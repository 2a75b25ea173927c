"""A new method or describer is one new module and one line of registry."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import subspace_gui
from subspace_gui.hashing.hasher import Hasher, hasher_class
from subspace_gui.hashing.methods import METHODS, TrainingSettings
from subspace_gui.indexes.index import describer_named
from subspace_gui.indexes.registry import DESCRIBERS

METHOD = """
from dataclasses import dataclass
import numpy as np
from subspace_gui.core.progress import Progress
from subspace_gui.hashing.hasher import Hasher

@dataclass(frozen=True)
class Toy(Hasher):
    supervised, max_items, max_examples = False, 100, 0
    planes: np.ndarray

    @classmethod
    def fit(cls, data, settings):
        yield Progress("Drawing planes")
        shape = data.items.axes.shape[1], settings.bits
        hasher = cls(np.random.default_rng(settings.seed).normal(size=shape))
        return hasher, hasher.encode(data.items)

    def margins(self, subspaces):
        return subspaces.axes[subspaces.starts] @ self.planes
"""
DESCRIBER = """
import cv2
from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer

class Tiny(Describer):
    id = DescriberId("scenes", "tiny", 1, 48)

    def describe(self, picture):
        small = cv2.resize(picture, (4, 4), interpolation=cv2.INTER_AREA).ravel()
        return unit_rows(small - small.mean())
"""


def add_line(registry, after, line):
    text = registry.read_text("utf-8")
    assert text.count(after) == 1
    registry.write_text(text.replace(after, f"{after}\n{line}"), "utf-8")


def test_a_toy_method_and_a_toy_describer_work_from_the_command_line(clips, tmp_path):
    package = shutil.copytree(Path(subspace_gui.__file__).parent, tmp_path / "subspace_gui")
    (package / "hashing/toy.py").write_text(METHOD)
    add_line(package / "hashing/methods.py", "_METHODS = [", 'Method("toy", "Toy", ".toy:Toy"),')
    (package / "indexes/scenes/tiny.py").write_text(DESCRIBER)
    listing = 'Listing("tiny", ".scenes.tiny:Tiny", "Tiny"),'
    add_line(package / "indexes/registry.py", 'small grey pictures"),', listing)

    def run(*arguments):
        command = [sys.executable, "-m", "subspace_gui", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    run("index", "library", clips, "--scene-features", "tiny", "--labels", "folders", "--no-train")
    assert b"Trained Toy, 64 bits" in run("train", "library", "--method", "toy", "--bits", "64")
    answer = run("query", "library", clips / "odd/clip3.mp4", "--ranking", "hamming", "--json")
    assert json.loads(answer)["results"][0]["path"] == str(clips / "odd/clip3.mp4")
    assert b"(tiny)" in run("evaluate", "library", "--methods", "toy", "--bits", "8")


@pytest.mark.parametrize("index", DESCRIBERS)
def test_each_describer_is_listed_under_the_name_that_libraries_store(index):
    for listing in DESCRIBERS[index]:
        stored = describer_named(index, listing.name).id
        assert (stored.index, stored.name) == (index, listing.name)


@pytest.mark.parametrize("as_printed", [False, True])
def test_each_method_loads(as_printed):
    for name in METHODS:
        assert issubclass(hasher_class(TrainingSettings(name, as_printed=as_printed)), Hasher)
