"""The frozen app, for every system. The build scripts beside this file run it."""

import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

sys.path.insert(0, SPECPATH)
import contents
import icons
import licences

import subspace_gui

work = Path(workpath)
models = contents.bundled_models()
analysis = Analysis(
    [f"{SPECPATH}/launcher.py"],
    datas=[
        *collect_data_files("subspace_gui"),
        *collect_data_files("cv2", includes=["data/haarcascade_frontalface_alt2.xml"]),
        *[(path, f"models/{model.folder_name}") for model, path in models],
    ],
    # The registries name their modules as text, which PyInstaller does not follow.
    # Nor can it see what compiled modules import: PyAV's import each other, and miniaudio's cffi.
    hiddenimports=[*collect_submodules("subspace_gui"), *collect_submodules("av"), "_cffi_backend"],
    excludes=contents.UNUSED_MODULES,
)
contents.trim(analysis)
notices = licences.write(work / "LICENCES.txt", analysis, models)
analysis.datas.append((notices.name, str(notices), "DATA"))
icon = icons.write_all(Path(DISTPATH, "icons"))

modules = PYZ(analysis.pure)
common = {"exclude_binaries": True, "icon": icon, "upx": False}
programs = [EXE(modules, analysis.scripts, name="subspace-gui", console=True, **common)]
if sys.platform != "linux":
    # One program cannot both print to a terminal and start without one. The bundle runs the first.
    programs.insert(0, EXE(modules, analysis.scripts, name="Subspace", console=False, **common))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="subspace-gui", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Subspace.app",
        icon=icon,
        bundle_identifier="app.subspace.Subspace",
        version=subspace_gui.__version__,
        info_plist={
            "CFBundleExecutable": "Subspace",
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "Videos and pictures",
                    "CFBundleTypeRole": "Viewer",
                    "LSHandlerRank": "Alternate",
                    "LSItemContentTypes": ["public.movie", "public.image"],
                }
            ],
        },
    )
