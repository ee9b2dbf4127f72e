"""Recommendations in ConfigMaps."""

from world import pinned

EXPORT = {"export": {"configMap": True}}
TEAM = {"labels": {"team": "shop"}}


def exported(world):
    maps = world.kube.list("ConfigMap", world.namespace, labels="attune.io/export-schema=v1")
    return {each["metadata"]["name"]: each for each in maps}


def test_maps_follow_recommendations_through_a_freeze_and_leave_with_their_workload(world):
    long_name = "w" * 63
    for name in ("web", "taken", long_name):
        world.deployment(name, limits={"memory": "1Gi"}, metadata=TEAM)
    world.deployment("watched")
    theirs = world.kube.create({"apiVersion": "v1", "kind": "ConfigMap", "data": {"precious": "yes"},
                                "metadata": {"name": "shop-taken-recommendations"}}, world.namespace)
    world.annotate_namespace("attune.io/freeze", "true")
    world.policy("watched", "Observe", updateStrategy=EXPORT)
    policy = world.policy("shop", "Recommend", cpu=pinned("300m"), memory=pinned("128Mi"),
                          updateStrategy=EXPORT,
                          targetRef={"kind": "Deployment", "selector": {"matchLabels": TEAM["labels"]}})

    names = {"shop-web-recommendations", f"shop-{long_name}-recommendations"}
    world.wait_for(lambda: set(exported(world)) == names, "the maps")
    web = exported(world)["shop-web-recommendations"]
    assert web["metadata"]["ownerReferences"][0]["uid"] == policy["metadata"]["uid"]
    assert web["metadata"]["labels"] == {"attune.io/policy": "shop", "attune.io/workload": "web",
                                         "attune.io/export-schema": "v1"}
    assert web["data"].pop("last-updated") and web["data"].pop("generated-at")
    assert web["data"] == {
        "schema-version": "v1", "policy": "shop", "namespace": world.namespace, "workload": "web",
        "kind": "Deployment", "app.cpu-request": "300m", "app.memory-request": "128Mi",
        "app.memory-limit": "1Gi", "app.confidence": web["data"]["app.confidence"]}
    assert "does not belong" in world.wait_for_event("ExportFailed", "shop")["message"]

    def data():
        return exported(world)["shop-web-recommendations"]["data"]

    world.edit("AttunePolicy", "shop", cpu=pinned("360m"))
    world.wait_for(lambda: data()["app.cpu-request"] == "360m", "the new size")
    before = data()
    world.wait_for_passes(3, "shop")
    after = data()
    assert after == before or after["app.confidence"] != before["app.confidence"]

    world.kube.patch("Deployment", "web", world.namespace, {"metadata": {"labels": {"team": None}}})
    world.wait_for(lambda: len(exported(world)) == 1, "the map of web to go")
    world.edit("AttunePolicy", "shop", updateStrategy={"export": None})
    world.wait_for(lambda: not exported(world), "the last map to go")
    assert world.kube.get("ConfigMap", "shop-taken-recommendations", world.namespace) == theirs
