#!/bin/bash
# Builds the OCI image archive from built programs and this Debian host's own files: no daemon, no network,
# no root. The same inputs give the same bytes.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
umask 022

readonly programs=(attune-agent attune-aggregator)
readonly oci=application/vnd.oci.image

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# The shared libraries that the programs load, the dynamic linker among them. glibc 2.34 and later
# resolve names from files and DNS with no further module.
list_libraries() {
    local listing
    listing=$(ldd "${programs[@]/#/$build/}")
    if grep 'not found' <<<"$listing" >&2; then
        die "a shared library is missing"
    fi
    awk '/^\t/ { for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' <<<"$listing" | sort -u
}

# The packages that own the given files, which dpkg may know with or without /usr.
list_packages() {
    local files
    mapfile -t files < <(realpath "$@")
    dpkg-query --search "${files[@]/#\/usr/*}" | sed -n '/^diversion /!s/: .*//p' | sort -u
}

# Each package's licence notice, and its version where vulnerability scanners look for it.
add_notices() {
    local root=$1 package
    shift
    mkdir -p "$root/var/lib/dpkg/status.d"
    for package in "$@"; do
        install -D -m 644 "/usr/share/doc/${package%:*}/copyright" "$root/usr/share/doc/${package%:*}/copyright"
    done
    # shellcheck disable=SC2016 # the fields are for dpkg to expand
    dpkg-query --show --showformat \
        'Package: ${Package}\nStatus: install ok installed\nArchitecture: ${Architecture}\nSource: ${source:Package} (${source:Version})\nVersion: ${Version}\n\n' \
        "$@" | awk -v RS= -v folder="$root/var/lib/dpkg/status.d" '{ print > (folder "/" $2) }'
    cp -RL /usr/share/common-licenses "$root/usr/share/"
}

fill_system_layer() {
    local root=$1 listing libraries packages
    listing=$(list_libraries)
    mapfile -t libraries <<<"$listing"
    listing=$(list_packages "${libraries[@]}")
    mapfile -t packages <<<"$listing"

    mkdir -p "$root"/{etc/ssl/certs,usr/share,tmp}
    cp --dereference --parents "${libraries[@]}" /etc/os-release /etc/debian_version "$root"
    cp -R /usr/share/zoneinfo "$root/usr/share/"
    rm -rf "$root"/usr/share/zoneinfo/{localtime,posix,right}
    # Not the host's bundle, which may hold authorities that its administrator added.
    awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
    printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' >"$root/etc/nsswitch.conf"
    printf '%s\n' 'root:x:0:0::/:/sbin/nologin' 'attune:x:65532:65532::/:/sbin/nologin' >"$root/etc/passwd"
    printf '%s\n' 'root:x:0:' 'attune:x:65532:' >"$root/etc/group"
    add_notices "$root" "${packages[@]}" ca-certificates tzdata
}

fill_program_layer() {
    local root=$1
    install -D --strip --target-directory "$root/usr/bin" "${programs[@]/#/$build/}"
    install -D -m 644 "$repository/LICENSE" "$root/usr/share/doc/attuned/copyright"
}

pack() {
    (cd "$1" && tar --create --format=gnu --sort=name --mtime="@${SOURCE_DATE_EPOCH:-0}" --owner=0 --group=0 \
        --numeric-owner --mode=u+w,go+rX,go-w -- *)
}

# Stores standard input as a blob, and prints its hash.
store() {
    local hash
    hash=$(tee "$work/blob" | sha256sum)
    mv "$work/blob" "$blobs/${hash%% *}"
    echo "${hash%% *}"
}

# The fields by which one part of the image refers to another.
describe() {
    printf '"mediaType":"%s","digest":"sha256:%s","size":%s' "$oci.$1" "$2" "$(stat -c %s "$blobs/$2")"
}

architecture() {
    dpkg --print-architecture | sed 's/^ppc64el$/ppc64le/'
}

write_config() {
    cat <<EOF
{"architecture":"$(architecture)","os":"linux",
 "config":{"User":"65532:65532","Env":["PATH=/usr/bin"],"Cmd":["attune-aggregator"],
  "Labels":{"org.opencontainers.image.title":"attuned","org.opencontainers.image.version":"$version"}},
 "rootfs":{"type":"layers","diff_ids":["sha256:$1","sha256:$2"]}}
EOF
}

write_manifest() {
    cat <<EOF
{"schemaVersion":2,"mediaType":"$oci.manifest.v1+json","config":{$(describe config.v1+json "$1")},
 "layers":[{$(describe layer.v1.tar "$2")},{$(describe layer.v1.tar "$3")}]}
EOF
}

# containerd takes the name as written, and the kubelet asks for the long form of "attuned:TAG".
describe_tag() {
    printf '{%s,"annotations":{"io.containerd.image.name":"%s","org.opencontainers.image.ref.name":"%s"}}' \
        "$(describe manifest.v1+json "$1")" "docker.io/library/attuned:$2" "$2"
}

write_image() {
    local image=$1 system program config manifest
    system=$(pack "$work/system" | store)
    program=$(pack "$work/program" | store)
    config=$(write_config "$system" "$program" | store)
    manifest=$(write_manifest "$config" "$system" "$program" | store)

    echo '{"imageLayoutVersion":"1.0.0"}' >"$image/oci-layout"
    cat >"$image/index.json" <<EOF
{"schemaVersion":2,"mediaType":"$oci.index.v1+json",
 "manifests":[$(describe_tag "$manifest" "$version"),$(describe_tag "$manifest" "v$version")]}
EOF
    # For `docker load`.
    cat >"$image/manifest.json" <<EOF
[{"Config":"blobs/sha256/$config","RepoTags":["attuned:$version","attuned:v$version"],
  "Layers":["blobs/sha256/$system","blobs/sha256/$program"]}]
EOF
}

if [[ $# -ne 2 ]]; then
    echo "usage: $0 BUILD_DIR OUT.tar" >&2
    exit 2
fi
build=$1
out=$2
repository=$(realpath "$(dirname "$0")/../..")
version=$(sed -n "s/^    version: '\(.*\)',$/\1/p" "$repository/meson.build")
[[ -n $version ]] || die "meson.build gives no version"
for program in "${programs[@]}"; do
    [[ -x $build/$program ]] || die "$build/$program is missing; run ./dev build"
done

work=$(mktemp -d)
trap 'rm -rf "$work" "$out.partial"' EXIT
blobs=$work/image/blobs/sha256
mkdir -p "$blobs" "$(dirname "$out")"

fill_system_layer "$work/system"
fill_program_layer "$work/program"
write_image "$work/image"
pack "$work/image" >"$out.partial"
mv "$out.partial" "$out"
