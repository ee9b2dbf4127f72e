"""The API server's opinion of what the planner makes of generated pods."""

import json

from lab.kube import PATCH_TYPES, ApiError
from lab.support import run
from world import merged

SEEDS = 500


def test_the_api_server_accepts_generated_plans(kube, namespace, build_dir, request):
    lines = run(build_dir / "tests/plan-sample", "0", str(SEEDS)).stdout.splitlines()
    samples = [each for each in map(json.loads, lines) if each["changes"]]
    resizes = sum("patch" in each for each in samples)
    assert resizes > 100 and len(samples) - resizes > 100

    def namespace_with(number, limits):
        name = kube.create_namespace(f"{namespace}-{number}")
        request.addfinalizer(lambda: kube.delete("Namespace", name))
        kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "range"},
                     "spec": {"limits": json.loads(limits)}}, name)
        return name

    ranges = sorted({json.dumps(each["limits"]) for each in samples})
    namespaces = {limits: namespace_with(number, limits) for number, limits in enumerate(ranges)}
    faults = []
    for sample in samples:
        try:
            try_sample(kube, namespaces[json.dumps(sample["limits"])], sample)
        except (ApiError, AssertionError) as error:
            faults.append(f"seed {sample['seed']}: {error}")
    assert not faults, "\n".join(faults)


def try_sample(kube, namespace, sample):
    name = f"seed-{sample['seed']}"

    def create(which, **params):
        unscheduled = {"metadata": {"name": name}, "spec": {"schedulerName": "none"}}
        return kube.create(merged(sample[which], unscheduled), namespace, **params)

    planned = create("after", dryRun="All")
    if "patch" not in sample:
        before = create("before", dryRun="All")
        assert before["status"]["qosClass"] in ("BestEffort", planned["status"]["qosClass"])
        return

    version = {"metadata": {"resourceVersion": create("before")["metadata"]["resourceVersion"]}}
    try:
        resized = kube.request("PATCH", kube.path("Pod", name, namespace, "resize"),
                               sample["patch"] | version,
                               {"dryRun": "All"}, {"Content-Type": PATCH_TYPES["strategic"]})
    finally:
        kube.delete("Pod", name, namespace)
    assert resources_of(resized) == resources_of(planned)


def resources_of(pod):
    containers = pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    return {each["name"]: each["resources"] for each in containers}
