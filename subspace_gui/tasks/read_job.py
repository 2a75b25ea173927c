"""What a worker process does with one file. It imports nothing that only the parent needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.features.reading import Recipe, read_file
from subspace_gui.media.files import describe_os_error, fingerprint
from subspace_gui.records import Reading

STILL_CHANGING = "It is still being written. It will be read when it is finished."


@dataclass(frozen=True)
class ReadJob:
    file_id: int
    path: Path
    size: int
    modified_ns: int
    recipes: list[Recipe]
    threads: int = 1
    named_boxes: Sequence[np.ndarray] = ()


def read_job(job: ReadJob) -> tuple[Reading, bytes | None]:
    """The reading and the file's fingerprint. Without one, the file is to be tried again."""
    try:
        if _is_as_scanned(job):
            reading = read_file(job.path, job.recipes, job.threads, job.named_boxes)
            digest = fingerprint(job.path)
            if _is_as_scanned(job):
                return reading, digest
    except OSError as error:
        return Reading(problem=describe_os_error(error)), None
    return Reading(problem=STILL_CHANGING), None


def _is_as_scanned(job: ReadJob) -> bool:
    status = job.path.stat()
    return (status.st_size, status.st_mtime_ns) == (job.size, job.modified_ns)
