"""`attune-sim eval` as a program, and the usage CRDs."""

import json
import subprocess

import pytest
import yaml

from lab.layout import REPOSITORY

EXAMPLE = (REPOSITORY / "examples/usage.yaml").read_text()
USAGE, POD = yaml.safe_load_all(EXAMPLE)
ROWS = [
    {"namespace": "shop", "pod": "web-0", "container": "app", "cpu_cores": 0.25, "memory_bytes": 300 << 20},
    {"namespace": "shop", "pod": "web-0", "container": "proxy", "cpu_cores": 0.05, "memory_bytes": 32 << 20},
]
ANCHORS = """
kind: List
items:
- kind: ClusterResourceUsage
  metadata: &shop {name: shop, namespace: shop}
  spec:
    usages:
    - usage: &small {cpu: 50m, memory: 32Mi}
    - {containers: [app], usage: {<<: *small, cpu: 250m, memory: 300Mi}}
- kind: PodList
  items:
  - metadata: {<<: *shop, name: web-0}
    spec: {containers: [{name: app}, {name: proxy}], initContainers: [{name: migrate}]}
"""


@pytest.fixture
def evaluate(build_dir):
    def run(source, *flags):
        data = source if isinstance(source, bytes) else yaml.safe_dump_all(source).encode()
        done = subprocess.run([build_dir / "attune-sim", "eval", "-f", "-", *flags], input=data,
                              capture_output=True, timeout=120)
        return done.returncode, done.stdout.decode(), done.stderr.decode()
    return run


def usage(*groups, name="u"):
    return {"kind": "ClusterResourceUsage", "metadata": {"name": name}, "spec": {"usages": list(groups)}}


def figures(output):
    return [(row["cpu_cores"], row["memory_bytes"]) for row in json.loads(output)]


@pytest.mark.parametrize("data", [
    pytest.param(EXAMPLE.encode(), id="clean"),
    pytest.param(EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"), id="byte-order mark and CRLF"),
    pytest.param(EXAMPLE.encode("utf-16"), id="UTF-16"),
    pytest.param(f"---\n# nothing\n---\n{EXAMPLE}---\n".encode(), id="empty documents"),
    pytest.param(json.dumps({"kind": "List", "items": [POD, USAGE]}).encode(), id="a List in JSON"),
    pytest.param(ANCHORS.encode(), id="anchors and nested lists"),
])
def test_files_as_people_save_them_read_alike(evaluate, data):
    status, output, errors = evaluate(data, "-o", "json")
    assert (status, json.loads(output), errors) == (0, ROWS, "")


def test_the_manual_shows_the_real_table(evaluate):
    status, output, _ = evaluate(EXAMPLE.encode())
    assert status == 0 and len(output.splitlines()) == 3
    assert output in (REPOSITORY / "docs/usage-expressions.md").read_text()


def test_several_files_with_a_node_a_clock_and_a_seed(evaluate, tmp_path):
    node = {"kind": "Node", "metadata": {"name": "n", "creationTimestamp": "2026-01-01T00:00:00Z"}}
    (tmp_path / "node").write_text(json.dumps(node))
    (tmp_path / "pod").write_text(json.dumps(POD))

    def sample(seed):
        return figures(evaluate([usage({"usage": {"cpu": "Rand()", "memory": "node.SinceSecond()"}})],
                                tmp_path / "node", "-f", tmp_path / "pod", "-o", "json",
                                "--now", "2026-01-01T01:00:00Z", "--seed", seed)[1])

    assert sample("1") == sample("1") != sample("2")
    assert sample("1")[0][1] == 3600


def test_a_faulty_figure_is_null_and_the_others_are_printed(evaluate):
    faulty = usage({"usage": {"cpu": "1m +", "memory": 1}}, {"containers": ["proxy"], "usage": {"cpu": 2}})
    unused = usage({"usage": {"memory": "1MB"}}, name="z")
    status, output, errors = evaluate([faulty, unused, POD], "-o", "json")
    assert (status, figures(output)) == (1, [(None, 1), (2, 0)])
    first, second = errors.splitlines()
    assert "ClusterResourceUsage z: any container: memory: column 1: " in first
    assert "pod shop/web-0: ClusterResourceUsage u: container app: cpu: column 5: " in second


@pytest.mark.parametrize("data, flags, want, says", [
    (b"a: [", [], 1, "standard input:2:1: "),
    (b"- 1", [], 1, "document 1: item 1: not a Kubernetes object"),
    (b"{kind: Pod, metadata: {name: p}}", [], 1, "Pod default/p needs a list of containers"),
    (b"", ["no-such.yaml"], 1, "cannot open no-such.yaml"),
    (b"", ["-o", "xml"], 2, '"xml" is neither table nor json'),
])
def test_unusable_input_gets_one_error_and_no_rows(evaluate, data, flags, want, says):
    status, output, errors = evaluate(data, *flags)
    assert (status, output, errors.count("\n")) == (want, "", 1)
    assert says in errors


def test_the_api_server_stores_every_form_of_entry(kube, namespace):
    kube.apply_yaml(REPOSITORY / "packaging/sim-crds.yaml")
    groups = [*USAGE["spec"]["usages"], {"usage": {"cpu": 0.5, "memory": 1024, "gpu": {"value": 1}}}]
    for kind, spec in (("ResourceUsage", {"usages": groups}),
                       ("ClusterResourceUsage", {**USAGE["spec"], "usages": groups})):
        obj = {**USAGE, "kind": kind, "metadata": {"name": namespace}, "spec": spec}
        assert kube.create(obj, namespace, dryRun="All", fieldValidation="Strict")["spec"] == spec
