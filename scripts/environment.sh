# Sourced by `snip` and `test`, with $root and $extra set. Leaves a ready virtual environment in
# $environment. This is shell, so that the usual case, with nothing to do, starts no extra Python.

stamp=$({ echo "$root"; cat "$root/pyproject.toml" "$root/requirements.lock"; } | cksum)
stamp=${stamp%% *}

is_ready() {
    [ -x "$environment/bin/python" ] && [ -e "$environment/ready-$stamp-$extra" ]
}

environment=$root/.venv
if ! is_ready; then
    # Where the checkout is read-only or another user's, the environment goes in the user's cache.
    parent=$root
    [ -e "$environment" ] && parent=$environment
    if ! { [ -w "$parent" ] && [ -O "$parent" ]; }; then
        checkout=$(echo "$root" | cksum)
        environment=${SNIP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/snip}/venv-${checkout%% *}
    fi
fi

if ! is_ready; then
    for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
        if [ -z "$python" ]; then
            echo "Snip needs Python 3.11 or later, and there is none on the PATH." >&2
            exit 1
        fi
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    "$python" -I "$root/scripts/set_up.py" "$environment" "$stamp" "$extra" </dev/null >&2
fi
