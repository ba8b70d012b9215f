# Sourced by the launch scripts. `set_up [EXTRAS]` goes to the checkout, and leaves .venv current and active.
# PYTHON chooses the interpreter for a new .venv.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Prints the first of these versions of Python that there is, also where pyenv has it but does not offer it.
find_python() {
    local version candidate
    for version in "$@"; do
        for candidate in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version"*"/bin/python$version"; do
            "$candidate" -c 'import sys; print(sys.executable)' 2>/dev/null && return
        done
    done
    return 1
}

# `side_environment FOLDER PIP-ARGUMENTS` is for libraries that have no build for a Python after 3.12.
side_environment() {
    local folder=$1 python
    shift
    if [[ ! -x $folder/bin/python ]]; then
        python=$(find_python 3.12) || return 1
        "$python" -m venv --without-pip "$folder"
    fi
    .venv/bin/python -m pip --python "$folder/bin/python" install --quiet --no-compile "$@"
}

# Prints the Python for CARLA's client, if this machine can have the client at all.
python_for_client() {
    [[ $(uname -sm) == "Linux x86_64" ]] && find_python 3.12
}

set_up_carla() {
    if ! side_environment .venv/carla --requirement launch/carla-client.txt; then
        # carla-ast takes the folder to mean that the client is there.
        .venv/carla/bin/python -c 'import carla' 2>/dev/null || rm -rf .venv/carla
        return 1
    fi
    [[ $1 != test ]] || side_environment .venv/carla --requirement tests/with_client/requirements.txt
}

# Says how to get the client, if there is none.
has_client() {
    .venv/bin/python -c '
from carla_ast import InputError
from carla_ast.support.carla_python import carla_python
try:
    carla_python()
except InputError as error:
    raise SystemExit(error)'
}

# Makes .venv in the checkout, unless there is one that will do.
make_venv() {
    local python
    cd "$CHECKOUT"
    if ! .venv/bin/python -c 'import pip, sys; sys.exit(sys.version_info < (3, 12))' &>/dev/null; then
        if ! python=${PYTHON:-$(find_python "$(<.python-version)" 3.15 3.13 3.12)}; then
            echo "error: carla-ast needs Python $(<.python-version), or any from 3.12. Set PYTHON to one." >&2
            return 2
        fi
        "$python" -m venv --clear .venv
    fi
}

set_up() {
    local extras=${1:-} wanted for_client
    cd "$CHECKOUT"
    local stamp=.venv/installed$extras
    for_client=$(python_for_client) || true
    wanted=$(cat setup.py constraints.txt launch/carla-client.txt tests/with_client/requirements.txt | cksum)
    wanted+=${for_client:+ and the client} # so that it is installed as soon as there is a Python for it
    if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
        make_venv || return
        echo "Installing into .venv; the first time takes a few minutes." >&2
        { [[ -z $for_client ]] || set_up_carla "$extras"; } &
        local carla=$!
        .venv/bin/python -m pip install --quiet --no-compile --constraint constraints.txt \
            --editable ".${extras:+[$extras]}"
        # Quicker than pip, on all cores. Some libraries ship files that are not meant to compile.
        .venv/bin/python -m compileall -qq -j 0 .venv/lib carla_ast agents sut_adapters benchmarks || true
        if ! wait "$carla"; then
            echo "CARLA's client failed to install." >&2
            [[ $extras != test ]] || return 2
            echo "The rest works without it. To try again, delete $stamp." >&2
        elif [[ -z $for_client ]]; then
            [[ $extras == test ]] || has_client || echo "The rest works without it." >&2
        elif [[ $extras == test ]]; then
            # Only now, since two installs of this checkout must not run at once.
            side_environment .venv/carla --no-deps --editable .
        fi
        echo "$wanted" >"$stamp"
    fi
    export PATH=$PWD/.venv/bin:$PATH
}
