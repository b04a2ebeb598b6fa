# shellcheck shell=bash
# Sourced first by every script. It keeps the working directory, so that relative arguments work.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
PATH=$PATH:/usr/sbin # Where nginx, varnishd and haproxy are, which only root has on its path.

source "$root/scripts/packages.sh"

# One job a CPU, as far as memory allows: compiling a file that uses Asio can take 1.5 GiB.
job_count() {
    local cpus bytes limit jobs
    cpus=$(nproc)
    bytes=$(($(awk '/^MemAvailable:/ {print $2}' /proc/meminfo) * 1024))
    limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then bytes=$limit; fi
    jobs=$((bytes / (1536 * 1024 * 1024)))
    echo $((jobs < 1 ? 1 : jobs < cpus ? jobs : cpus))
}

# configure TREE [CMAKE OPTIONS]
configure() {
    cmake -S "$root" -B "$root/build/$1" -G Ninja --log-level=WARNING "${@:2}"
}

# compile TREE [CMAKE OPTIONS]
compile() {
    cmake --build "$root/build/$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}" "${@:2}"
}

# configure_tests TREE [SANITIZERS]
# ccache is told to ignore where the checkout is, so that a clone in another folder hits too.
# Without -no-pie, relocating the sanitizers' tables at each start takes a sixth of the suite's time.
configure_tests() {
    configure "$1" \
        -DCMAKE_BUILD_TYPE=Debug \
        -DLEVEE_SANITIZE="${2:-address,undefined}" \
        -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
        -DCMAKE_CXX_COMPILER_LAUNCHER="env;CCACHE_BASEDIR=$root;CCACHE_NOHASHDIR=1;ccache" \
        -DCMAKE_EXE_LINKER_FLAGS="-fuse-ld=mold -no-pie"
}
