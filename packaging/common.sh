# Sourced by the build scripts. They work in build/, and leave what they make in dist/.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$project"
version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' subspace_gui/__init__.py)
work="$project/build/$TARGET"
rm -rf "$work/frozen"
mkdir -p "$work" dist
unset PYTHONPATH
source scripts/apt.sh

# Makes $work/tools, and puts the app and the pinned packages where `python` will find them.
# Arguments go to `uv pip install`.
install_app() {
    "${PYTHON:-python3}" -m venv "$work/tools"
    tools=$(echo "$work"/tools/[bS][ic][nr]*)
    "$tools/python" -m pip install --quiet uv
    "$tools/uv" pip install --quiet --python "$tools/python" --reinstall-package subspace-gui \
        --constraint packaging/constraints.txt "$@" pyinstaller .
    # Setuptools would put files that have since been deleted into the next build.
    rm -rf build/lib build/bdist.*
}

# The arguments are the command that runs Python.
freeze() {
    "$@" -P -m PyInstaller --noconfirm --log-level WARN --distpath "build/$TARGET/frozen" \
        --workpath "build/$TARGET/analysis" packaging/subspace.spec
}
