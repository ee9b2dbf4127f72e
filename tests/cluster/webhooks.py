"""The chart's webhooks, pointed at a test's aggregator, and ways to see what they do."""

import base64

import requests

from lab.release import NAME, WEBHOOK_KINDS, webhooks_at
from lab.support import wait_for

OPT_IN = "attune.io/initial-sizing"
# The chart's 2 s is for production. A loaded test machine must not turn an answer into a time-out.
PATIENT_SECONDS = 30


def pod_of(owner, resources, metadata=None):
    """A pod that `owner`, an API object or None, controls. Nothing schedules it."""
    references = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
                   "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}] if owner else []
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"generateName": "new-", "ownerReferences": references, **(metadata or {})},
            "spec": {"containers": [{"name": "app", "image": "none", "resources": resources}],
                     "schedulerName": "none"}}


class Webhooks:
    def __init__(self, control_plane, namespace, aggregator):
        self._kube = control_plane.kube
        self._namespace = namespace
        self._aggregator = aggregator
        self._configurations = webhooks_at(control_plane, aggregator.webhook_url)
        self._earlier = list(filter(None, (self._kube.find(kind, NAME) for kind in WEBHOOK_KINDS)))

    def install(self, patient=True):
        """Returns once the API server calls both."""
        bundle = base64.b64encode(self._aggregator.ca_file.read_bytes()).decode()
        for configuration in self._configurations:
            self._kube.delete(configuration["kind"], NAME)
            self._kube.create(configuration | {"webhooks": [
                each | {"clientConfig": each["clientConfig"] | {"caBundle": bundle}}
                | ({"timeoutSeconds": PATIENT_SECONDS} if patient else {})
                for each in configuration["webhooks"]]})
        self._kube.patch("Namespace", self._namespace, None, {"metadata": {"labels": {OPT_IN: "enabled"}}})
        self.wait_until_called()

    def close(self):
        for kind in WEBHOOK_KINDS:
            self._kube.delete(kind, NAME)
        for configuration in self._earlier:
            del configuration["metadata"]["resourceVersion"]
            self._kube.create(configuration)

    def wait_until_called(self):
        def pods_seen():
            return self._aggregator.metric("attune_webhook_pods_total") or 0

        def sees_a_pod():
            before = pods_seen()
            pod = self._kube.create(pod_of(None, {}), self._namespace)
            self._kube.delete("Pod", pod["metadata"]["name"], self._namespace)
            return pods_seen() > before

        wait_for(sees_a_pod, "the pod webhook to be called")
        wait_for(lambda: self.submit("AttuneNamespaceDefaults", {"memory": {"allowDecrease": True}})[1],
                 "the validating webhook to be called")

    def admit(self, pod, dry_run=True):
        """The pod as the API server took it, and the warnings."""
        response = self._post(pod, dry_run)
        assert response.ok, response.text
        return response.json(), response.headers.get("Warning", "")

    def submit(self, kind, spec, dry_run=True):
        """The object as stored, or the text of the refusal; and the warnings."""
        response = self._post({"apiVersion": "attune.io/v1alpha1", "kind": kind,
                               "metadata": {"generateName": "new-"}, "spec": spec}, dry_run)
        return (response.json() if response.ok else response.json()["message"],
                response.headers.get("Warning", ""))

    def call(self, path, body):
        """Straight to the aggregator."""
        return requests.post(self._aggregator.webhook_url + path, data=body, timeout=60,
                             verify=self._aggregator.ca_file)

    def _post(self, obj, dry_run):
        return self._kube.send("POST", self._kube.path(obj["kind"], None, self._namespace), obj,
                               {"dryRun": "All" if dry_run else None})
