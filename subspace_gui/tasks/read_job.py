"""What a worker process does with one file. It imports nothing that only the parent needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.features.reading import Recipe, read_file
from subspace_gui.media.files import describe_os_error, fingerprint
from subspace_gui.records import Reading


@dataclass(frozen=True)
class ReadJob:
    file_id: int
    path: Path
    size: int
    recipes: list[Recipe]
    threads: int = 1
    named_boxes: Sequence[np.ndarray] = ()


def read_batch(jobs: list[ReadJob]) -> list[tuple[Reading, bytes | None]]:
    """Each file's reading and fingerprint. Without a fingerprint, the file could not be opened."""
    results: list[tuple[Reading, bytes | None]] = []
    for job in jobs:
        try:
            reading = read_file(job.path, job.recipes, job.threads, job.named_boxes)
            results.append((reading, fingerprint(job.path)))
        except OSError as error:
            results.append((Reading(problem=describe_os_error(error)), None))
    return results
