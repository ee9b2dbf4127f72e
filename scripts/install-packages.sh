#!/bin/bash
# Installs those of packages.txt that are missing.
set -euo pipefail

list=$(dirname "$(readlink -f "$0")")/packages.txt
# We want these packages' programs and not the daemons that Debian would start with them.
declare -A daemon_of=([etcd-server]=etcd.service [prometheus]=prometheus.service)

if ! command -v dpkg-query >/dev/null; then
    echo "warning: this is not Debian; install the equivalents of $list yourself" >&2
    exit 0
fi

mapfile -t missing < <(comm -23 \
    <(sed 's/#.*//' "$list" | xargs -n 1 | sort -u) \
    <(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "error: there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo "--preserve-env=http_proxy,https_proxy,no_proxy")
fi

apt_get() {
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600 "$@"
}

daemons=()
for package in "${missing[@]}"; do
    [[ -z ${daemon_of[$package]-} ]] || daemons+=("${daemon_of[$package]}")
done

disable_daemons() {
    "${as_root[@]}" systemctl --quiet --runtime unmask "${daemons[@]}"
    "${as_root[@]}" systemctl --quiet disable --now "${daemons[@]}" || true # Absent if apt failed.
}

echo "==> Installing ${missing[*]}"
apt_get update || echo "warning: some package sources could not be updated; going on with the rest" >&2
if [[ ${#daemons[@]} -gt 0 && -d /run/systemd/system ]]; then
    "${as_root[@]}" systemctl --quiet --runtime mask "${daemons[@]}"
    trap disable_daemons EXIT
fi
apt_get install --yes --no-install-recommends "${missing[@]}"
