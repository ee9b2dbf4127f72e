"""The lab's certificate authority and kubeconfig files. Every lab has new keys."""

import base64

import yaml

from .layout import API_URL, STATE
from .support import run

FOLDER = STATE / "pki"
CA = FOLDER / "ca.crt"


def _request(name, subject, *options):
    certificate, key = FOLDER / f"{name}.crt", FOLDER / f"{name}.key"
    run("openssl", "req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt",
        "ec_paramgen_curve:P-256", "-noenc", "-days", "365", "-subj", subject, "-keyout", key,
        "-out", certificate, *options)
    return certificate, key


def create_authority(name="ca"):
    """Returns the path of its certificate."""
    FOLDER.mkdir(exist_ok=True)
    return _request(name, f"/CN=attuned-lab-{name}", "-addext", "basicConstraints=critical,CA:TRUE",
                    "-addext", "keyUsage=critical,keyCertSign")[0]


def issue(name, subject, alternative_names=(), authority=CA):
    """Returns the paths of a new certificate, good for a client or a server, and of its key."""
    names = ["-addext", "subjectAltName=" + ",".join(alternative_names)] if alternative_names else []
    return _request(name, subject, "-CA", authority, "-CAkey", authority.with_suffix(".key"),
                    "-addext", "basicConstraints=CA:FALSE",
                    "-addext", "extendedKeyUsage=serverAuth,clientAuth", *names)


def _encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def write_kubeconfig(name, user):
    """Writes NAME.kubeconfig, complete in itself, for the credentials in `user`, and returns its path."""
    path = STATE / f"{name}.kubeconfig"
    path.write_text(yaml.safe_dump({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab",
                      "cluster": {"server": API_URL, "certificate-authority-data": _encoded(CA)}}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": name}}],
        "current-context": "lab",
    }))
    path.chmod(0o600)
    return path


def issue_kubeconfig(name, subject):
    certificate, key = issue(name, subject)
    return write_kubeconfig(name, {"client-certificate-data": _encoded(certificate),
                                   "client-key-data": _encoded(key)})
