"""What is known about which files share what, and what follows from it without looking.

A family is files that hold the same from start to end, neither cropped nor edited.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from subspace_gui.duplicates.framing import Framing
from subspace_gui.duplicates.pairs import Overlap
from subspace_gui.library.verdicts import Entry
from subspace_gui.media.identity import FINGERPRINT_BYTES, is_sampled


class Links:
    def __init__(self, entries: dict[int, Entry], stored: dict[tuple[int, int], list]) -> None:
        """Both are by file id."""
        self.entries = entries
        self.overlaps: dict[int, dict[int, list[Overlap]]] = defaultdict(dict)
        """From each file to each that it shares something with."""
        self.failures = Counter[int]()
        self.first_of_picture: dict[int, int] = {}
        self._compared: set[frozenset[int]] = set()
        self._families: dict[int, list[int]] = {}
        self._first_twins: dict[bytes | None, int] = {}
        for entry in sorted(entries.values(), key=lambda each: each.offline):
            self.first_of_picture.setdefault(entry.picture_id, entry.file_id)
            if _is_wholly_read(entry):
                self._first_twins.setdefault(entry.fingerprint, entry.file_id)
            if self.has_earlier_twin(entry):
                overlap = Overlap(span := self.span_of(entry.file_id), span, Framing())
                self.add(self._first_twins[entry.fingerprint], entry.file_id, [overlap])
        for (first, second), records in stored.items():
            if first in entries and second in entries:
                self.add(first, second, list(map(Overlap.of_record, records)))

    def has_earlier_twin(self, entry: Entry) -> bool:
        """Whether its fingerprint proves that another file has the same bytes."""
        return self._first_twins.get(entry.fingerprint, entry.file_id) != entry.file_id

    def span_of(self, file_id: int) -> tuple[float, float]:
        return 0, self.entries[file_id].duration or 0

    def is_whole(self, file_id: int, span: tuple[float, float]) -> bool:
        return span[0] <= 0 and span[1] >= self.span_of(file_id)[1] - 0.05

    def add(self, first: int, second: int, overlaps: list[Overlap]) -> None:
        self._compared.add(frozenset((first, second)))
        if not overlaps:
            self.failures[first] += 1
            return
        self.overlaps[first].setdefault(second, overlaps)
        self.overlaps[second].setdefault(first, [each.reversed() for each in overlaps])
        span, other_span, framing = overlaps[0]
        is_whole = self.is_whole(first, span) and self.is_whole(second, other_span)
        if is_whole and not framing.loses_something:
            smaller, larger = sorted(map(self.family, (first, second)), key=len)
            if smaller[0] != larger[0]:
                larger += smaller
                self._families.update(dict.fromkeys([larger[0], *smaller], larger))

    def family(self, file_id: int) -> list[int]:
        return self._families.get(file_id) or [file_id]

    def family_of(self, file_id: int) -> int:
        """One file that stands for it."""
        return self.family(file_id)[0]

    def is_settled(self, first: int, second: int) -> bool:
        """Whether comparing them could tell nothing new."""
        if frozenset((first, second)) in self._compared:
            return True
        smaller, larger = sorted(map(self.family, (first, second)), key=len)
        linked = (other for member in smaller for other in self.overlaps.get(member, ()))
        return smaller[0] == larger[0] or any(self.family_of(each) == larger[0] for each in linked)

    def every_overlap(self) -> Iterator[tuple[int, int, Overlap]]:
        """Each once."""
        for first, others in self.overlaps.items():
            for second, own in others.items():
                yield from ((first, second, each) for each in own if first < second)


def _is_wholly_read(entry: Entry) -> bool:
    is_current = len(entry.fingerprint or b"") == FINGERPRINT_BYTES
    return is_current and not is_sampled(entry.size, entry.duration is not None)
