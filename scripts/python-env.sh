# shellcheck shell=bash
# Sourced by the other scripts: installs scripts/requirements.txt into a virtual environment in
# Cargo's target directory, and names that environment in $python_env.

mkdir -p "${CARGO_TARGET_DIR:-target}"
python_env=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/python-env

# The copy of the requirements is made last, so an interrupted installation starts afresh.
if ! cmp -s scripts/requirements.txt "$python_env/requirements.txt" ||
    ! "$python_env/bin/python" -c '' 2>/dev/null; then
    # Debian ships Python without ensurepip, which a virtual environment needs.
    if ! python3 -c 'import ensurepip' 2>/dev/null && command -v apt-get >/dev/null; then
        as_root=()
        [[ $EUID == 0 ]] || as_root=(sudo)
        "${as_root[@]}" apt-get update
        "${as_root[@]}" apt-get install --yes python3-venv
    fi
    if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "error: Python 3.11 or later is needed, with its venv module" >&2
        exit 2
    fi
    python3 -m venv --clear "$python_env"
    "$python_env/bin/python" -m pip install --quiet --disable-pip-version-check \
        --requirement scripts/requirements.txt
    cp scripts/requirements.txt "$python_env/requirements.txt"
fi
