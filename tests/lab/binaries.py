"""Finds or fetches Kubernetes, Helm and CoreDNS."""

import hashlib
import io
import os
import shutil
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from .layout import CACHE
from .support import LabError, run, say

DEFAULT_KUBERNETES = "1.34"
KUBERNETES_RELEASES = {"1.34": "1.34.3", "1.33": "1.33.4"}
HELM_RELEASE = "4.2.0"
COREDNS_RELEASE = "1.8.4"

KUBERNETES_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy",
                       "kubelet", "kubectl")
PROGRAMS = (*KUBERNETES_PROGRAMS, "helm", "coredns")


def find(kubernetes=DEFAULT_KUBERNETES):
    """Returns a folder that holds all of PROGRAMS, fetching them the first time."""
    if named := os.environ.get("ATTUNE_KUBERNETES_BIN"):
        if missing := _missing(Path(named)):
            raise LabError(f"ATTUNE_KUBERNETES_BIN: {named} lacks {', '.join(missing)}")
        return Path(named).resolve()

    folder = CACHE / f"kubernetes-{kubernetes}" / "bin"
    if _missing(folder):
        release = KUBERNETES_RELEASES[kubernetes]
        say(f"Fetching Kubernetes {release}, Helm and CoreDNS into {folder} (once)")
        fetch = _install_with_micromamba if shutil.which("micromamba") else _download_releases
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as staging:
            fetched = Path(staging) / "kubernetes"
            fetch(release, fetched / "bin")
            shutil.rmtree(folder.parent, ignore_errors=True)
            fetched.rename(folder.parent)
    return folder


def _missing(folder):
    return [name for name in PROGRAMS if not os.access(folder / name, os.X_OK)]


def _install_with_micromamba(release, folder):
    packages = [f"kubernetes-{part}={release}" for part in ("server", "node", "client")]
    run("micromamba", "create", "--yes", "--quiet", "--prefix", folder.parent, "--override-channels",
        "--channel", "conda-forge", *packages, f"kubernetes-helm={HELM_RELEASE}",
        f"coredns={COREDNS_RELEASE}", timeout=1800)


def _download_releases(release, folder):
    folder.mkdir(parents=True)
    for name in KUBERNETES_PROGRAMS:
        url = f"https://dl.k8s.io/release/v{release}/bin/linux/amd64/{name}"
        _save_program(folder / name, _download_checked(url, ".sha256"))

    helm = f"https://get.helm.sh/helm-v{HELM_RELEASE}-linux-amd64.tar.gz"
    _save_program(folder / "helm", _member(_download_checked(helm, ".sha256sum"), "linux-amd64/helm"))

    coredns = (f"https://github.com/coredns/coredns/releases/download/v{COREDNS_RELEASE}"
               f"/coredns_{COREDNS_RELEASE}_linux_amd64.tgz")
    _save_program(folder / "coredns", _member(_download_checked(coredns, ".sha256"), "coredns"))


def _download(url):
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return response.read()
    except OSError as error:
        raise LabError(f"{url}: {error}; install micromamba, or set ATTUNE_KUBERNETES_BIN to a folder "
                       f"that holds {', '.join(PROGRAMS)}") from None


def _download_checked(url, checksum_suffix):
    say(f"Downloading {url}")
    content = _download(url)
    if _download(url + checksum_suffix).split()[:1] != [hashlib.sha256(content).hexdigest().encode()]:
        raise LabError(f"{url}: does not match its published SHA-256 checksum")
    return content


def _member(archive, name):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return tar.extractfile(name).read()


def _save_program(path, content):
    path.write_bytes(content)
    path.chmod(0o755)
