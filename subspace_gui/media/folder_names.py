"""Telling a family's folders, which say when and where from, from a data set's, which say what."""

import re
from collections import defaultdict
from collections.abc import Collection

_YEAR = r"(18[5-9]\d|19\d\d|20[0-4]\d)"
_DATE = re.compile(
    rf"(?<!\d){_YEAR}((0[1-9]|1[0-2])([0-3]\d)?)?(?!\d)"  # 2009, 200906, 20090614
    r"|(?<![\d._-])\d\d?([._-])\d\d?\5\d\d(?![\d._-])"  # 14.6.09
)
# The names that cameras (100CANON), phones and people who scan give to whatever comes next.
_STORAGE = re.compile(
    r"[1-9]\d\d[a-z_][a-z_\d]{4}"
    r"|(dcim|camera( roll| uploads)?|photos|pictures|videos|scans?|slides|negatives|screenshots"
    r"|downloads|imports?|backups?|originals|unsorted|misc|(new|untitled) folder|whatsapp \w+"
    r"|box|album|roll|reel|tape|tray|carousel|envelope|disc|disk|cd|dvd|card|batch)[\W_\d]*"
)
# These may also be a person's or a class's name, so they only count when there are many.
_OCCASION = re.compile(
    r"(?<![a-z])(holidays?|vacations?|trips?|christmas|xmas|easter|thanksgiving|birthdays?"
    r"|weddings?|party|graduation|reunion|family|summer|winter|january|february|march|july"
    r"|september|october|november|december)(?![a-z])"
)
_LEAST_SHARE_IN_AN_ARCHIVE = 0.2


def filing_names(names: Collection[str]) -> set[str]:
    """Those that are dates, or say where pictures were kept. None of them is a person's."""
    series = defaultdict(list)
    for name in names:
        series[re.sub(r"\d+", "#", name)].append(name)
    filing = set()
    for members in series.values():
        matching = [name for name in members if _is_filing_name(name.casefold())]
        # A data set that numbers its people from 1 to 5,000 has a number 2009 too.
        if 2 * len(matching) >= len(members):
            filing.update(matching)
    return filing


def _is_filing_name(name: str) -> bool:
    return bool(_DATE.search(name) or _STORAGE.fullmatch(name))


def is_archive(folders: Collection[str]) -> bool:
    """Whether folders are sorted by date, occasion or box. Each is a path with forward slashes."""
    names = {name for folder in folders for name in folder.split("/")}
    telling = filing_names(names) | {name for name in names if _OCCASION.search(name.casefold())}
    count = sum(not telling.isdisjoint(folder.split("/")) for folder in folders)
    return count >= max(1, _LEAST_SHARE_IN_AN_ARCHIVE * len(folders))
