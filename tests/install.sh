# For ./demo and tests/run: `install ARGUMENTS` runs uv's installer on .venv, and first makes or fetches what that takes.
install() {
    [ -x .venv/bin/python ] || python3 -m venv .venv
    uv=$(command -v uv) || {
        uv=.venv/bin/uv
        [ -x "$uv" ] || { .venv/bin/python -m ensurepip >/dev/null && .venv/bin/python -m pip install --quiet uv; }
    }
    "$uv" pip install --quiet --python .venv "$@"
}
