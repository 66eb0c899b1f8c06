#!/usr/bin/env bash
# Runs pytest with conda-forge's Windows Python under Wine. It needs wine and micromamba, and keeps both in .windows.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/.windows
# Wine's own C library lacks functions that NumPy calls, and conda-forge brings Microsoft's.
export WINEPREFIX=$home/prefix WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe=d"

if [ ! -e "$home/ready" ]; then
    # Later versions ask WMI about the system, through a function that Wine 8 lacks.
    micromamba create --quiet --yes --prefix "$home/python" --platform win-64 --channel conda-forge python=3.11
    # pip would choose the dependencies for this system, so those that only Windows has are named.
    needs=$(python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'])")
    python3 -m pip install --quiet --platform win_amd64 --python-version 3.11 --only-binary :all: \
        --target "$home/python/Lib/site-packages" $needs pytest hypothesis colorama tzdata
    wine winecfg -v win10
    touch "$home/ready"
fi

unset PYTHONDONTWRITEBYTECODE
export PYTHONPATH="Z:$PWD" WINEPATH="Z:$home/python;Z:$home/python/Library/bin"
# Through pipes, since Python under Wine cannot start on a file as its output.
: | wine "$home/python/python.exe" -m pytest -p no:cacheprovider "$@" 2>&1 | cat
