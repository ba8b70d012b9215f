# Sourced by the launch scripts. `set_up [EXTRAS]` goes to the checkout, and leaves .venv current and active.
# PYTHON chooses the interpreter for a new .venv.

find_python() {
    local candidate
    for candidate in ${PYTHON:-python3 python3.12 python3.11 python3.10}; do
        if "$candidate" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 12))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "error: carla-ast needs Python 3.10, 3.11 or 3.12. Set PYTHON to one of them." >&2
    return 2
}

set_up() {
    local extras=${1:-} python wanted
    cd "$(dirname "${BASH_SOURCE[0]}")/.."
    local stamp=.venv/installed$extras
    wanted=$(cat setup.py constraints.txt | cksum)
    if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
        if ! .venv/bin/python -m pip --version &>/dev/null; then
            python=$(find_python)
            "$python" -m venv .venv
        fi
        echo "Installing into .venv; the first time takes a few minutes." >&2
        .venv/bin/python -m pip install --quiet --no-compile --constraint constraints.txt \
            --editable ".${extras:+[$extras]}"
        # Quicker than pip, on all cores. Some libraries ship files that are not meant to compile.
        .venv/bin/python -m compileall -qq -j 0 .venv/lib carla_ast agents sut_adapters benchmarks || true
        echo "$wanted" >"$stamp"
    fi
    export PATH=$PWD/.venv/bin:$PATH
}
