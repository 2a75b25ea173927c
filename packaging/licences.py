"""One file with the licence of everything that the frozen app holds."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from contents import is_from_the_system

_HERE = Path(__file__).parent
_NOTICE = re.compile(r"(?i)(licen[cs]e|copying|notice|thirdparty)[^/]*(?<!\.py)(?<!\.pyc)$")


def write(path, analysis, models):
    sources = {source for _, source, _ in (*analysis.pure, *analysis.binaries, *analysis.datas)}
    parts = [
        *_distributions({Path(source) for source in sources if source}),
        (f"Python {sys.version.split()[0]}: PSF-2.0", _python_licence()),
        *_system_libraries(sorted(filter(is_from_the_system, filter(None, sources)))),
        *(_model(model, file) for model, file in models),
    ]
    texts = [(text.stem, text.read_text("utf-8")) for text in sorted(_HERE.glob("licences/*.txt"))]
    opening = (_HERE / "NOTICE.txt").read_text("utf-8")
    sections = [f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text}" for title, text in parts + texts]
    listing = "\n".join(f"  {title}" for title, _ in parts)
    path.write_text("\n\n".join([opening, listing, *sections]), "utf-8")
    return path


def _distributions(sources):
    for each in sorted(metadata.distributions(), key=lambda each: each.name.casefold()):
        paths = [Path(each.locate_file(file)) for file in each.files or ()]
        # The program's first few hundred kilobytes are PyInstaller's.
        if each.name == "pyinstaller" or not sources.isdisjoint(paths):
            notices = [path for path in paths if _NOTICE.search(path.name) and path.is_file()]
            texts = dict.fromkeys(path.read_text("utf-8", "replace") for path in notices)
            yield f"{each.name} {each.version}: {_licence_name(each.metadata)}", "\n\n".join(texts)


def _licence_name(facts):
    classes = [c.rpartition(":: ")[2] for c in facts.get_all("Classifier", []) if "License ::" in c]
    stated = (facts.get("License") or "").strip().partition("\n")[0][:70]
    return facts.get("License-Expression") or ", ".join(classes) or stated or "see its text"


def _python_licence():
    homes = (Path(sys.base_prefix), Path(re.__file__).parent.parent)
    files = [file for home in homes for file in home.glob("LICENSE*.txt")]
    # A conda environment keeps a record of the native libraries that came with its Python.
    records = sorted(path.stem for path in Path(sys.base_prefix).glob("conda-meta/*.json"))
    return "\n\n".join([*(file.read_text("utf-8") for file in files[:1]), "\n".join(records)])


def _system_libraries(sources):
    packages = set()
    for source in sources:
        pattern = f"*/{Path(source).resolve().name}"
        packages.add(subprocess.check_output(["dpkg", "-S", pattern], text=True).partition(":")[0])
    for package in sorted(packages):
        yield (
            f"{package}, from Debian",
            Path(f"/usr/share/doc/{package}/copyright").read_text("utf-8"),
        )


def _model(model, file):
    beside = [path for path in file.parent.iterdir() if _NOTICE.search(path.name)]
    own = [
        p for p in beside if file.parent.name == model.folder_name or model.title.lower() in p.name
    ]
    texts = [f"From huggingface.co/{model.repository}", *(path.read_text("utf-8") for path in own)]
    return f"The model {model.title}: {model.licence}", "\n\n".join(texts)
