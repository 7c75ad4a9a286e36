# shellcheck shell=bash
# Sourced by the other scripts: says which Lean formal/ is written for, and finds its build tool.

lean_version=$(sed 's/.*:v//' "$root/formal/lean-toolchain")
# scripts/install-lean puts Lean here, unless it uses elan.
lean_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sylver/lean-$lean_version

find_lake() {
    PATH=$lean_prefix/bin:$PATH:${ELAN_HOME:-$HOME/.elan}/bin command -v lake
}
