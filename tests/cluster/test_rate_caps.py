"""Caps on increases per minute. The buckets' arithmetic is in the unit tests; here is their wiring."""

from datetime import datetime

from world import pinned

SMALL = {"cpu": "200m", "memory": "256Mi"}


def started(world, pod):
    return datetime.fromisoformat(world.record(pod)["started"])


def test_what_does_not_fit_waits_for_the_refill_and_not_for_the_cooldown(world, aggregator):
    world.deployment(replicas=3, requests=SMALL)
    world.policy(memory=pinned("384Mi"), cpu=pinned("200m"),
                 updateStrategy={"maxMemoryIncreasePerMinute": "352Mi", "cooldown": "1h"})

    world.wait_for_event("BudgetExhausted")
    world.wait_for_requests("memory", ["384Mi"] * 3)
    first, _, last = sorted(started(world, pod) for pod in world.pods())
    assert (last - first).total_seconds() >= 0.99 * 60 * (3 * 128 - 352) / 352
    assert aggregator.metric("attune_budget_exhausted_total", namespace=world.namespace) >= 1


def test_an_increase_larger_than_the_rate_goes_in_steps(world):
    world.deployment(requests=SMALL)
    world.policy(cpu=pinned("520m"), updateStrategy={"maxCpuIncreasePerMinute": "300m", "cooldown": "1h"})

    world.wait_for(lambda: len(world.wait_for_history("Success")) == 2, "two steps")
    assert [row["to"] for row in world.wait_for_history("Success")] == ["500m", "520m"]


def test_a_rate_of_zero_forbids_increases_but_not_decreases(world):
    world.deployment(requests=SMALL)
    world.policy(cpu=pinned("500m"), memory=pinned("128Mi"), updateStrategy={"maxCpuIncreasePerMinute": "0"})

    world.wait_for_requests("memory", ["128Mi"])
    world.wait_for_hold("BudgetExhausted")
    assert world.requests("cpu") == ["200m"]


def test_a_restart_refills_nothing(world, aggregator):
    world.deployment(replicas=2, requests=SMALL)
    world.policy(cpu=pinned("500m"), updateStrategy={"maxCpuIncreasePerMinute": "300m"})
    world.wait_for_history("Success")
    world.wait_for_hold("BudgetExhausted")
    world.wait_for_passes()

    aggregator.restart()
    world.wait_for(lambda: aggregator.metric("attune_budget_exhausted_total"), "a refusal by the new process")
    assert sorted(world.requests("cpu")) == ["200m", "500m"]
