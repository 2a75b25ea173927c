# Sourced. `apt_install NAME...` installs those that are missing, on Debian and Ubuntu.

# Qt's wheel leaves these to the system.
QT_PACKAGES="libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 libxkbcommon-x11-0
             libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"

apt_install() {
    command -v apt-get >/dev/null || return 0
    local missing="" package state as_root wanted="$*"
    python3 -c "import ensurepip" 2>/dev/null || wanted="$wanted python3 python3-venv"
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
}
