"""The faces that Picasa keeps in each folder's `.picasa.ini`.

[Contacts2]
b8e4117cf1d6615b=Ann;ann@example.org;
[a.jpg]
faces=rect64(3f845bcb59418507),b8e4117cf1d6615b;rect64(9eb15e89b6b584c1),ffffffffffffffff
"""

import configparser
import re
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.wording import count_of
from subspace_gui.media.files import describe_os_error, find_picasa_files
from subspace_gui.media.regions import Region, person_name, visible_box

_FACE = re.compile(r"rect64\(([0-9a-f]{1,16})\)\s*,\s*([0-9a-f]+)")
_NOBODY = ("ffffffffffffffff", "0")
# The older [Contacts] section mostly holds a Google account and a number, in place of a name.
_ACCOUNT = re.compile(r"\S+,[0-9a-f]+")


class _Ini(NamedTuple):
    names: dict[str, str]
    """By contact id."""
    faces: dict[str, str]
    """The list of each photo, by the `_key` of its file name."""


def picasa_regions(photo: Path) -> tuple[list[Region], list[str]]:
    """On the picture as it is stored, and a sentence for each kind of face that had to be left."""
    inis = [_read(path) for path in find_picasa_files(photo.parent)]
    listed = next((ini.faces[key] for ini in inis if (key := _key(photo.name)) in ini.faces), "")
    regions, malformed, nameless = [], 0, 0
    for entry in filter(str.strip, listed.lower().split(";")):
        if not (match := _FACE.search(entry)):
            malformed += 1
        elif match[2] not in _NOBODY:
            # Four 16-bit fractions, in one number that has lost its leading zeros.
            left, top, right, bottom = (
                (int(match[1], 16) >> shift & 0xFFFF) / 0xFFFF for shift in (48, 32, 16, 0)
            )
            if (box := visible_box(left, top, right - left, bottom - top)) is None:
                malformed += 1
            elif (written := _contact_name(photo, match[2])) is None:
                nameless += 1
            elif name := person_name(written):
                regions.append(Region(name, box))
    problems = []
    if malformed:
        problems.append(f"Picasa's file has {count_of(malformed, 'malformed face')} for it.")
    if nameless:
        problems.append(
            f"Picasa's file marks {count_of(nameless, 'face')} without saying who it is. "
            "Have Picasa store its name tags in the photos."
        )
    return regions, problems


def _contact_name(photo: Path, contact_id: str) -> str | None:
    """A folder need not list the contacts that a folder above it does."""
    inis = (_read(path) for folder in photo.parents for path in find_picasa_files(folder))
    return next((ini.names[contact_id] for ini in inis if contact_id in ini.names), None)


def _key(file_name: str) -> str:
    """Picasa ran where case does not matter in file names."""
    return unicodedata.normalize("NFC", file_name.strip()).casefold()


def _read(path: Path) -> _Ini:
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UnreadableMedia(f"{path.name} gave no names. {describe_os_error(error)}") from error
    except UnicodeDecodeError as error:
        raise UnreadableMedia(f"{path.name} gave no names, as it is not UTF-8 text.") from error
    except configparser.Error as error:
        raise UnreadableMedia(f"{path.name} gave no names, as it is not an INI file.") from error


# Every photo in a folder asks for the same file.
@lru_cache(8)
def _parse(text: str) -> _Ini:
    parser = configparser.ConfigParser(
        delimiters="=", strict=False, allow_no_value=True, interpolation=None
    )
    # Picasa never indents to continue a value, and after a crash its file can end in zeros.
    parser.read_file(line.strip("\0 \t") for line in text.split("\n"))
    ini = _Ini({}, {})
    for section in sorted(parser.sections(), key=_key):
        if _key(section) in ("contacts", "contacts2"):
            for contact_id, value in parser[section].items():
                name = (value or "").split(";")[0]
                if name and not _ACCOUNT.fullmatch(name):
                    ini.names[contact_id] = name
        elif faces := parser[section].get("faces"):
            ini.faces[_key(section)] = faces
    return ini
