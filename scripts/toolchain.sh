# shellcheck shell=bash
# Sourced by the other scripts: puts a C compiler and a recent Cargo on the path, installing them if
# needed.

# Takes a program, and the Debian packages that bring it.
need_program() {
    command -v "$1" >/dev/null && return
    if ! command -v apt-get >/dev/null; then
        echo "error: $1 is needed; install it" >&2
        exit 2
    fi
    local as_root=sudo
    [[ $EUID != 0 ]] || as_root=
    $as_root apt-get update
    $as_root apt-get install --yes "${@:2}"
}

has_recent_cargo() {
    local least own
    least=$(sed -n 's/^rust-version = "1\.\([0-9]*\)"$/\1/p' "$(dirname "${BASH_SOURCE[0]}")/../Cargo.toml")
    own=$(cargo --version 2>/dev/null | sed -n 's/^cargo 1\.\([0-9]*\).*/\1/p')
    ((${own:-0} >= least))
}

# zstd and BLAKE3 are partly written in C.
need_program cc build-essential

# rustup's Cargo comes first, since a distribution's is often too old.
PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
if ! has_recent_cargo; then
    echo "Installing Rust for this user, with rustup" >&2
    if ! command -v rustup >/dev/null; then
        need_program curl ca-certificates curl
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs |
            sh -s -- -y --no-modify-path --default-toolchain none
        hash -r
    fi
    rustup toolchain install stable --no-self-update
    export RUSTUP_TOOLCHAIN=stable
fi
