# Sourced by the other scripts. Installs what is missing, and puts the project's .venv on PATH.
# EXTRAS and MORE_PACKAGES name what a script needs beyond the app itself.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if command -v apt-get >/dev/null; then
    # Qt's wheel leaves these to the system, and without a font it draws boxes.
    wanted="libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 libxkbcommon-x11-0
            libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 fonts-inter ${MORE_PACKAGES:-}"
    python3 -c "import ensurepip" 2>/dev/null || wanted="$wanted python3 python3-venv"
    missing=""
    for package in $wanted; do
        # Newer releases add "t64" to some of the names.
        state=$(dpkg-query -Wf '${Status}\n' "$package" "${package}t64" 2>/dev/null || true)
        [[ $state == *"ok installed"* ]] || missing="$missing $package"
    done
    if [ -n "$missing" ]; then
        echo "Installing system packages:$missing" >&2
        as_root=$([ "$(id -u)" = 0 ] || echo sudo)
        $as_root apt-get update -qq
        $as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends $missing >&2
    fi
fi

stamp="$project/.venv/installed${EXTRAS:-}"
if ! cmp -s "$project/pyproject.toml" "$stamp"; then
    echo "Installing Python packages into $project/.venv" >&2
    python3 -m venv "$project/.venv"
    "$project/.venv/bin/python" -m pip install --quiet --editable "$project${EXTRAS:-}" >&2
    cp "$project/pyproject.toml" "$stamp"
fi
export PATH="$project/.venv/bin:$PATH"
