# shellcheck shell=bash
# Sourced by the other scripts: puts a C compiler and Cargo on the path, installing them if needed.

# zstd and BLAKE3 are partly written in C.
if ! command -v cc >/dev/null; then
    if ! command -v apt-get >/dev/null; then
        echo "error: a C compiler is needed; install gcc or clang" >&2
        exit 2
    fi
    as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update
    "${as_root[@]}" apt-get install --yes build-essential ca-certificates curl
fi

PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
if ! command -v cargo >/dev/null; then
    echo "Installing Rust for this user, with rustup" >&2
    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
fi
