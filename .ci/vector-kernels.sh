# Sourced by the scripts that build the vector kernels in another way. It leaves them in a temporary copy of the tree,
# without the kernels that their tests do not load, and with `build` and `kernel_tests` to call.
# PYTHON names the README's test install.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git -C "$root" ls-files -z | (cd "$root" && xargs -0 cp --parents -t "$work")
cd "$work"
rm texframe/data/duplicates/*.pyx plugins/texframe_builtin/selectors/*.pyx
"$python" -m pip install --quiet --target tools setuptools Cython

# Compiles in place with the environment's CC and CXX. Cython's output is kept from one call to the next.
build() {
    rm -rf build/lib* build/temp*
    find texframe plugins -name '*.so' -delete
    PYTHONPATH=tools "$python" setup.py egg_info build_ext --inplace >build.log 2>&1 || { cat build.log; exit 1; }
}

# Takes the command that runs Python. The tests run themselves again in each build that the processor can run.
kernel_tests() {
    export PYTHONPATH=$work:$work/plugins:$work/site
    loaded=$("$@" -c "from texframe_builtin.operators.compiled import kernel; print(kernel.__file__)")
    [[ $loaded == "$work"/* ]] || { echo "$loaded is not the new build"; exit 1; }
    "$@" -m pytest -q tests/test_{operators,features,kernels,counting,resampling}.py
}
