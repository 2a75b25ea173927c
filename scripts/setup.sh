# Sourced by the other scripts. Installs what is missing, and puts the project's .venv on PATH.
# EXTRAS and MORE_PACKAGES name what a script needs beyond the app itself.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

source "$project/scripts/apt.sh"
# Without a font, Qt draws boxes.
apt_install $QT_PACKAGES fonts-inter ${MORE_PACKAGES:-}

stamp="$project/.venv/installed${EXTRAS:-}"
if ! cmp -s "$project/pyproject.toml" "$stamp"; then
    echo "Installing Python packages into $project/.venv" >&2
    python3 -m venv "$project/.venv"
    "$project/.venv/bin/python" -m pip install --quiet --editable "$project${EXTRAS:-}" >&2
    cp "$project/pyproject.toml" "$stamp"
fi
export PATH="$project/.venv/bin:$PATH"
