"""The aggregator keeps its own certificates, with only the rights that the chart gives it."""

import base64
import contextlib
import socket
import ssl
import urllib.parse

import pytest

from aggregator_process import NAMESPACE, Aggregator
from lab.support import run, wait_for

SERVICE = f"attune-aggregator.{NAMESPACE}.svc"


def bundle(kube):
    config_map = kube.find("ConfigMap", "attune-ca", NAMESPACE)
    return config_map and config_map["data"]["ca.crt"]


def stored(kube):
    data = kube.get("Secret", "attune-tls", NAMESPACE).get("data", {})
    return {name: base64.b64decode(value).decode() for name, value in data.items()}


def store(kube, entries):
    """Replaces everything in the Secret."""
    data = {name: base64.b64encode(text.encode()).decode() for name, text in entries.items()}
    patch = [{"op": "add", "path": "/data", "value": data}]
    kube.patch("Secret", "attune-tls", NAMESPACE, patch, type="json")


def is_trusted(aggregator, authorities, name=SERVICE):
    """Whether a client that trusts only `authorities` accepts the aggregator as `name`."""
    context = ssl.create_default_context(cadata=authorities)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    address = urllib.parse.urlsplit(aggregator.ingest_url)
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        try:
            context.wrap_socket(connection, server_hostname=name).close()
        except ssl.SSLCertVerificationError:
            return False
    return True


def wait_for_new_authority(kube, aggregator, old):
    new = wait_for(lambda: (now := bundle(kube)) != old and now, "a new bundle")
    wait_for(lambda: is_trusted(aggregator, new), "a certificate from the new authority")
    return new


@pytest.fixture
def emptied_afterwards(kube):
    """Named before `aggregator`, so that it acts once that has stopped."""
    yield
    store(kube, {})


def test_the_certificate_has_the_services_names_and_the_extra_ones(kube, aggregator):
    for name in ("attune-aggregator", SERVICE, f"{SERVICE}.cluster.local", "127.0.0.1"):
        assert is_trusted(aggregator, bundle(kube), name), name
    assert not is_trusted(aggregator, bundle(kube), "attune.example")
    assert "PRIVATE" not in bundle(kube)


def test_a_restart_keeps_the_authority_and_takes_up_new_names(kube, aggregator):
    before = stored(kube), bundle(kube)
    aggregator.kill()
    aggregator.start("--tls-names=127.0.0.1,attune.example")
    assert (stored(kube), bundle(kube)) == before
    assert is_trusted(aggregator, bundle(kube), "attune.example")


def test_emptying_the_secret_replaces_the_authority_without_a_restart(kube, aggregator):
    old = bundle(kube)
    store(kube, {})
    new = wait_for_new_authority(kube, aggregator, old)
    assert new == stored(kube)["ca.crt"]
    assert not is_trusted(aggregator, old)


def test_a_deleted_secret_comes_back_and_owns_the_bundle(kube, aggregator):
    old = bundle(kube)
    kube.delete("Secret", "attune-tls", NAMESPACE)
    wait_for_new_authority(kube, aggregator, old)
    aggregator.restart()  # Settles any race with the garbage collector.
    aggregator.stop()
    kube.delete("Secret", "attune-tls", NAMESPACE)
    wait_for(lambda: not bundle(kube), "the ConfigMap to follow its Secret")


def test_a_changed_bundle_is_put_right(kube, aggregator):
    right = bundle(kube)
    kube.patch("ConfigMap", "attune-ca", NAMESPACE, {"data": {"ca.crt": "wrong"}})
    wait_for(lambda: bundle(kube) == right, "the bundle to be restored")


def test_a_damaged_secret_is_reported_and_left_alone(kube, emptied_afterwards, aggregator):
    damaged = {**stored(kube), "ca.key": "not a key"}
    store(kube, damaged)
    wait_for(lambda: aggregator.metric("attune_certificate_errors_total") >= 2, "two attempts")
    assert aggregator.log().count("ca.key: not an unencrypted PEM key") == 1
    assert stored(kube) == damaged
    assert is_trusted(aggregator, bundle(kube))


def test_an_ageing_authority_still_signs_while_its_successor_is_published(
        kube, emptied_afterwards, aggregator, tmp_path):
    (tmp_path / "index").touch()
    (tmp_path / "ca.conf").write_text(
        "[ca]\ndefault_ca=own\n[own]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\npolicy=any\n"
        "default_md=sha256\nx509_extensions=authority\n[any]\ncommonName=supplied\n[authority]\n"
        "basicConstraints=critical,CA:true\nkeyUsage=keyCertSign\nsubjectKeyIdentifier=hash\n")
    run("openssl", "req", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=own", "-keyout", "own.key",
        "-out", "own.csr", cwd=tmp_path)
    own = run("openssl", "ca", "-batch", "-notext", "-config", "ca.conf", "-selfsign", "-keyfile", "own.key",
              "-in", "own.csr", "-startdate", "20200101000000Z", "-days", "30", cwd=tmp_path).stdout

    store(kube, {"ca.crt": own, "ca.key": (tmp_path / "own.key").read_text()})
    wait_for(lambda: is_trusted(aggregator, own), "a certificate from the given authority")
    assert bundle(kube) == own + stored(kube)["next-ca.crt"]


def test_two_replicas_agree_on_one_authority(kube, aggregator, build_dir, aggregator_kubeconfig, tmp_path):
    aggregator.stop()
    store(kube, {})
    (tmp_path / "second").mkdir()
    second = Aggregator(build_dir / "attune-aggregator", kube, aggregator_kubeconfig, tmp_path / "second")
    earlier = aggregator.log().count("created a certificate authority")
    with contextlib.ExitStack() as stack:
        stack.callback(second.stop)
        for each in (aggregator, second):
            each.start(wait=False)
        for each in (aggregator, second):
            each.wait_until_ready()
            assert is_trusted(each, stored(kube)["ca.crt"])
    assert (aggregator.log() + second.log()).count("created a certificate authority") == earlier + 1


def test_the_metrics_pass_promtool_and_give_the_expiry(aggregator):
    run("promtool", "check", "metrics", input=aggregator.metrics_text())
    started = aggregator.metric("process_start_time_seconds")
    expiry = aggregator.metric("attune_certificate_expiry_timestamp_seconds", certificate="serving")
    assert round((expiry - started) / (24 * 3600)) == 90
