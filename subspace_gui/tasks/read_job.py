"""What a worker process does with one file. It imports nothing that only the parent needs."""

from dataclasses import dataclass
from pathlib import Path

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


def read_batch(jobs: list[ReadJob]) -> list[tuple[Reading, bytes | None]]:
    """Each file's reading and fingerprint. Without a fingerprint, the file could not be opened."""
    results: list[tuple[Reading, bytes | None]] = []
    for job in jobs:
        try:
            results.append((read_file(job.path, job.recipes, job.threads), fingerprint(job.path)))
        except OSError as error:
            results.append((Reading(problem=describe_os_error(error)), None))
    return results
