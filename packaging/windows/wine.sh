# Sourced. Lets wine run the build, and the finished app, without a screen.

export WINEPREFIX="${WINEPREFIX:-$project/build/windows/wine}" WINEDEBUG=-all
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;ucrtbase=n,b"
export WINEQT_QPA_PLATFORM=offscreen LC_ALL=C.UTF-8

# Under wine, Python cannot start unless its standard streams are pipes or a terminal.
piped() { true | "$@" 2>&1 | cat; }

# The argument is a Python for Windows. Wine's own C runtime lacks functions that NumPy calls.
prepare_wine() {
    [ ! -d "$WINEPREFIX" ] || return 0
    wine wineboot --init
    wine winecfg -v win10
    wineserver --wait
    cp --remove-destination "$1/ucrtbase.dll" "$WINEPREFIX/drive_c/windows/system32/"
}
