# shellcheck shell=bash
# What the scripts need from the distribution, and how it is installed.

# Debian 12's default Boost, 1.74, is too old.
if grep -qs '^12\.' /etc/debian_version; then
    boost=(libboost1.81-dev libboost-json1.81-dev libboost-url1.81-dev)
    catch2=catch2
else
    boost=(libboost-dev libboost-json-dev libboost-url-dev)
    catch2=libcatch2-dev
fi

# Other versions format differently, or cannot parse GCC 16's library.
clang_version=22

# GCC 16, CMake 4.4 and, for the tests, Node.js 26 must be there already: few distributions have them.
# g++ optimises across files on all cores only if it finds make.
build_packages=(
    make ninja-build pkg-config "${boost[@]}" libhiredis-dev libyaml-cpp-dev libcli11-dev libxxhash-dev
    libspdlog-dev libfmt-dev zlib1g-dev libdeflate-dev libbrotli-dev libzstd-dev libssl-dev libnghttp2-dev
)
# shellcheck disable=SC2034  # The scripts that source this file read these.
{
    deb_packages=("${build_packages[@]}" dpkg-dev file)
    test_packages=(
        "${build_packages[@]}" ccache mold "$catch2" librapidcheck-dev redis-server python3
        curl nghttp2-client openssl etcd-server
    )
    # php and nginx keep WordPress from pulling in Apache.
    full_test_packages=(
        wordpress wordpress-theme-twentytwentythree php php-cgi php-mysql mariadb-server-core nginx
        python3-django python3-gunicorn chromium postgresql python3-psycopg
        git buildah debootstrap iproute2 systemd faketime prometheus
    )
    lint_packages=(
        "${test_packages[@]}" git clang-{format,tidy}-"$clang_version" shellcheck flake8 mypy python3-psycopg
    )
    fuzz_packages=("${build_packages[@]}" "clang-$clang_version" "libclang-rt-$clang_version-dev" python3)
    bench_packages=(
        python3 wrk nghttp2-client openssl nginx libnginx-mod-http-lua lua-nginx-redis varnish haproxy
        redis-server etcd-server postgresql python3-psycopg
    )
}

# The system services that come with those packages. The scripts start private copies instead.
services=({redis-server,nginx,varnish,varnishncsa,haproxy,etcd,postgresql,prometheus}.service phpsessionclean.timer)

has_command() {
    command -v "$1" >/dev/null
}

# A program that was installed another way counts too.
has_package() {
    has_command "$1" || [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

has_service() {
    systemctl list-unit-files "$1" 2>/dev/null | grep -q "^$1"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get --quiet --yes -o DPkg::Lock::Timeout=300 "$@" </dev/null
}

# Debian starts and enables a service as it installs it. A policy-rc.d forbids the first; the second is undone.
install_without_services() (
    local policy=/usr/sbin/policy-rc.d service absent=() status=0
    for service in "${services[@]}"; do
        has_service "$service" || absent+=("$service")
    done
    if [[ ! -e $policy ]]; then
        trap 'as_root rm -f "$policy"' EXIT
        printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
        as_root chmod +x "$policy"
    fi

    apt_get update || echo "Going on with the package lists that are there."
    apt_get install --no-install-recommends "$@" || status=$?

    for service in "${absent[@]}"; do
        has_service "$service" || continue
        as_root systemctl --quiet disable "$service"
        if [[ -d /run/systemd/system ]]; then as_root systemctl stop "$service"; fi
    done
    return "$status"
)

install_missing() {
    local package missing=()
    for package in "$@"; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ! has_command apt-get; then
        echo "There is no apt here. If the next step fails, install your system's equivalents of: ${missing[*]}"
    elif ((EUID != 0)) && ! has_command sudo; then
        echo "There is no sudo here. As root, run: apt-get install ${missing[*]}"
        return 1
    else
        echo "Installing ${missing[*]}"
        install_without_services "${missing[@]}"
    fi
} >&2
