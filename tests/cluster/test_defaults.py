"""Defaults are merged at use and never stored."""

import pytest

from world import amount

# At these sizes neither a step cap nor the dead band hides a change of overhead or bound.
SENSITIVE = {"requests": {"cpu": "300m", "memory": "220Mi"}, "usage": {"cpu": "100m", "memory": "100Mi"}}


def wait_for_setting(world, resource, path, want, policy="web"):
    """Waits until the explanation in status shows that a value is in force."""
    def shown():
        value = world.recommendation(policy).get("explanation", {}).get(resource)
        assert value, world.status(policy)
        for key in path.split("."):
            value = value.get(key)
        assert value == want
        return True

    world.wait_for(shown, f"{resource}.{path} to be {want} for {policy}")


def assert_as_submitted(world, submitted):
    stored = world.kube.get(submitted["kind"], submitted["metadata"]["name"], world.namespace)
    assert stored["spec"] == submitted["spec"]
    assert stored["metadata"]["generation"] == submitted["metadata"]["generation"]


def test_a_policy_and_a_default_both_apply_and_the_policy_stays_as_submitted(world):
    world.deployment(requests={"cpu": "100m", "memory": "256Mi"}, usage={"cpu": "90m", "memory": "10Mi"})
    world.cluster_defaults(memory={"minAllowed": "512Mi"})
    policy = world.policy(cpu={"maxAllowed": "150m"})

    world.wait_for(lambda: world.sizes(enacted=True) == [{"requests": {"cpu": "150m", "memory": "512Mi"}}],
                   "the pod to reach both bounds")
    assert_as_submitted(world, policy)


def test_changing_or_deleting_a_default_reaches_the_policy(world):
    world.deployment(requests={"cpu": "500m", "memory": "100Mi"}, usage={"cpu": "100m", "memory": "200Mi"})
    world.cluster_defaults(memory={"maxAllowed": "76M"})
    policy = world.policy(type="Recommend", cpu={"maxAllowed": "2"}, updateStrategy={"cooldown": "1h"})
    wait_for_setting(world, "memory", "bounds.max", "76M")
    wait_for_setting(world, "cpu", "bounds.max", "2")

    world.edit("AttuneDefaults", "global", memory={"maxAllowed": "128M"})
    wait_for_setting(world, "memory", "bounds.max", "128M")

    world.kube.delete("AttuneDefaults", "global")
    wait_for_setting(world, "memory", "bounds.max", None)
    assert_as_submitted(world, policy)


def test_a_value_steps_down_a_layer_each_time_it_is_removed(world):
    world.deployment(**SENSITIVE)
    world.cluster_defaults(cpu={"overhead": "3"})
    world.namespace_defaults(cpu={"overhead": "2"})
    world.policy(type="Recommend", cpu={"overhead": "1"})
    wait_for_setting(world, "cpu", "overhead", 1)

    for kind, name, uncovered in [("AttunePolicy", "web", 2), ("AttuneNamespaceDefaults", "team", 3),
                                  ("AttuneDefaults", "global", 20)]:
        world.edit(kind, name, cpu={"overhead": None})
        wait_for_setting(world, "cpu", "overhead", uncovered)


def test_only_the_first_defaults_object_by_name_counts(world):
    world.deployment(**SENSITIVE)
    world.namespace_defaults("b", cpu={"overhead": "2"}, memory={"overhead": "2"})
    world.namespace_defaults("a", cpu={"overhead": "1"})
    world.policy(type="Recommend")
    wait_for_setting(world, "cpu", "overhead", 1)
    wait_for_setting(world, "memory", "overhead", 30)

    world.kube.delete("AttuneNamespaceDefaults", "a", world.namespace)
    wait_for_setting(world, "memory", "overhead", 2)


def test_false_and_zero_in_a_policy_beat_the_defaults(world):
    world.deployment(requests={"cpu": "1", "memory": "256Mi"}, usage={"cpu": "10m", "memory": "10Mi"})
    world.cluster_defaults(cpu={"allowDecrease": True, "overhead": "20"}, memory={"allowDecrease": True})
    world.policy(cpu={"allowDecrease": False, "overhead": "0"})
    wait_for_setting(world, "cpu", "overhead", 0)

    world.wait_for(lambda: amount("memory", world.requests("memory")[0]) < amount("memory", "256Mi"),
                   "memory, which inherits allowDecrease, to go down")
    assert world.requests("cpu") == ["1"]


@pytest.mark.parametrize("order", [("plain", "special"), ("special", "plain")], ids="-then-".join)
def test_an_override_touches_neither_another_policy_nor_the_defaults(world, order):
    own = {"plain": {}, "special": {"overhead": "9"}}
    defaults = world.namespace_defaults(cpu={"overhead": "3"})
    for name in order:
        world.deployment(name, **SENSITIVE)
        world.policy(name, type="Recommend", cpu=own[name])
        world.wait_for(lambda: world.recommendation(name), f"a recommendation for {name}")

    defaults = world.edit("AttuneNamespaceDefaults", "team", memory={"overhead": "40"})
    for name, overhead in [("plain", 3), ("special", 9)]:
        wait_for_setting(world, "memory", "overhead", 40, name)
        wait_for_setting(world, "cpu", "overhead", overhead, name)
    assert world.kube.get("AttuneNamespaceDefaults", "team", world.namespace) == defaults


def test_no_write_to_a_policy_touches_its_spec_even_after_a_conflict(world, proxy):
    conflicts = [proxy.answer(409, method="PATCH", path=path, times=1)
                 for path in ("/attunepolicies/web$", "/attunepolicies/web/status$")]
    world.deployment()
    world.cluster_defaults(cpu={"minAllowed": "50m"}, memory={"allowDecrease": True})
    policy = world.policy()

    def written_after_conflicts():
        stored = world.kube.get("AttunePolicy", "web", world.namespace)
        return stored["metadata"].get("annotations") and stored.get("status", {}).get("resizeHistory")

    world.wait_for(written_after_conflicts, "a cooldown stamp and a resize in the history")
    assert [rule.hits for rule in conflicts] == [1, 1]
    for write in proxy.requests(path="^/apis/attune.io/", when=lambda request: request.method != "GET"):
        body = write.json()
        parts = {step["path"].split("/")[1] for step in body} if isinstance(body, list) else set(body)
        assert write.method == "PATCH" and "/attunepolicies/" in write.path
        assert parts <= {"metadata", "status"}
    assert_as_submitted(world, policy)


def test_a_minimum_above_an_inherited_maximum_stops_resizing_until_it_is_corrected(world):
    world.deployment(requests={"cpu": "100m", "memory": "256Mi"}, usage={"cpu": "10m", "memory": "10Mi"})
    world.cluster_defaults(cpu={"maxAllowed": "200m"})
    world.policy(cpu={"minAllowed": "300m"})

    ready = world.wait_for_condition("Ready", "False", "InvalidConfig")
    assert ready["message"] == ("cpu.minAllowed: 300m (from AttunePolicy web) is above "
                                "cpu.maxAllowed, 200m (from AttuneDefaults global)")

    # A sound policy that starts later is resized, so the broken one has had its chance.
    world.deployment("witness")
    world.policy("witness")
    world.wait_for(lambda: world.requests("cpu", "witness") != ["500m"], "the witness to be resized")
    assert world.requests("cpu") == ["100m"]

    world.edit("AttuneDefaults", "global", cpu={"maxAllowed": "400m"})
    world.wait_for(lambda: world.requests("cpu", enacted=True) == ["300m"], "the pod to reach the minimum")
    world.wait_for_condition("Ready", "True", "Monitoring")


def test_an_inherited_type_without_its_block_is_reported_with_its_source(world):
    world.namespace_defaults(updateStrategy={"type": "Canary"})
    world.policy(type=None)

    ready = world.wait_for_condition("Ready", "False", "InvalidConfig")
    assert "updateStrategy.type (from AttuneNamespaceDefaults team): Canary needs" in ready["message"]
