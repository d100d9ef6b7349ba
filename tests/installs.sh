#!/usr/bin/env bash
# Installs the last commit from a wheel, the source distribution and a git URL, each into a clean environment outside
# the checkout, and runs the main job there. It compiles three times and downloads packages, so CI leaves it out.
#
#     tests/installs.sh [PYTHON_FOR_WHEEL [PYTHON_FOR_SDIST [PYTHON_FOR_GIT]]]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
for_wheel=${1:-python3}
for_sdist=${2:-$for_wheel}
for_git=${3:-$for_wheel}
scratch=$(mktemp -d)
echo "Working in $scratch, which is kept if a step fails."
cd "$scratch"
unset PYTHONPATH PYTHONPYCACHEPREFIX PYTHONDONTWRITEBYTECODE
unset XDG_CACHE_HOME XDG_CONFIG_HOME NUMBA_CACHE_DIR JAX_COMPILATION_CACHE_DIR MPLCONFIGDIR

install() { # environment, interpreter, requirement
    echo "== $1, on $("$2" --version)"
    "$2" -m venv "$1"
    "$1/bin/pip" install --quiet "$3"
    bin=$scratch/$1/bin
}

main_job() { # arguments go before the interpreter
    cd "$(mktemp -d -p "$scratch")"
    export XDG_CACHE_HOME=$PWD/cache
    "$bin/python" - <<'PYTHON'
import numpy as np

x, y, t = np.ogrid[:32, :24, :30]
truth = np.stack([np.sin(0.3 * x - 0.4 * t) * np.cos(0.2 * y), np.cos(0.3 * x - 0.4 * t) * np.sin(0.2 * y)])
np.save("truth.npy", truth)
np.save("gappy.npy", np.where(np.random.default_rng(0).random(truth.shape[1:]) < 0.4, np.nan, truth))
PYTHON
    "$@" "$bin/python" "$bin/pyrecon" repair gappy.npy -o out.nc --truth truth.npy --report out.html --json >out.json
    "$bin/python" -c 'import json; e = json.load(open("out.json"))["gap_error"]; print("error", e); assert e < 0.02'
}

names_the_extra() { # package, then the arguments of a command that needs it
    if "$bin/pyrecon" "${@:2}" 2>refusal.txt; then return 1; fi
    grep "pip install.*$1" refusal.txt
}

git clone --quiet "$checkout" source
install builder "$for_wheel" build
"$bin/python" -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
wheel=$(echo "$scratch"/dist/*.whl)
sdist=$(echo "$scratch"/dist/*.tar.gz)
rm -rf source
du -h dist/*

install wheel "$for_wheel" "$wheel"
echo "-- read-only install and home"
mkdir home
chmod -R a-w wheel home
bound=(env -u XDG_CACHE_HOME HOME="$scratch/home")
# Permissions bind root only without this capability.
if [ "$(id -u)" = 0 ]; then bound=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override "${bound[@]}"); fi
if "${bound[@]}" touch home/probe 2>/dev/null; then echo "the home is still writable"; exit 1; fi
main_job "${bound[@]}"
chmod -R u+w "$scratch/wheel"
echo "-- writable"
main_job
"$bin/python" "$checkout/examples/python/trained_upscaling.py" | tail -n 1
test -f "$("$bin/pyrecon" cmake-dir)/pyreconConfig.cmake"
names_the_extra zarr repair gappy.npy -o out.zarr
names_the_extra flax train truth.npy --factor 2 --method twin_decoder -o twin.model
names_the_extra dask batch repair gappy.npy -o batch --scheduler tcp://127.0.0.1:0

cd "$scratch"
install sdist "$for_sdist" "pyrecon-flow[cluster,twin,zarr] @ file://$sdist"
main_job
"$bin/pyrecon" train truth.npy --factor 2 --method twin_decoder --epochs 3 -o twin.model | tail -n 1
"$bin/pyrecon" repair gappy.npy --method hosvd --rank 2 -o out.zarr | tail -n 1

cd "$scratch"
install git "$for_git" "git+file://$checkout"
main_job

bin=$scratch/wheel/bin
if [ "$(uname -m)" = x86_64 ] && command -v qemu-x86_64 >/dev/null; then
    # Haswell has AVX2 but no AVX-512, and Sandy Bridge has neither. QEMU 7.2 miscomputes NumPy's own AVX2 argsort.
    for cpu in Haswell SandyBridge; do
        echo "== wheel, on an emulated $cpu"
        main_job env -u OPENBLAS_CORETYPE NPY_DISABLE_CPU_FEATURES=X86_V3 qemu-x86_64 -cpu "$cpu,check=off"
    done
else
    echo "== SKIPPED the CPUs without AVX-512: that needs qemu-x86_64 (Debian's qemu-user)"
fi
chmod -R u+w "$scratch"
rm -rf "$scratch"
echo "All three installs work."
