"""etcd, the API server, the controller manager and the scheduler."""

import json
import os

import requests

from . import layout, pki
from .kube import ApiError, Kube
from .layout import LOGS, STATE
from .support import run

ETCD_URL = "http://127.0.0.1:2379"

# The chatter of Kubernetes and the simulator is left out. Writes are logged with their bodies, unless secret.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "userGroups": ["system:nodes", "system:serviceaccounts:kube-system"]},
        {"level": "None", "users": ["system:apiserver", "system:kube-controller-manager",
                                    "system:kube-scheduler", "system:kube-proxy", "system:coredns",
                                    "attune-sim"]},
        {"level": "Metadata", "resources": [{"group": "", "resources": ["secrets"]},
                                            {"group": "authentication.k8s.io"}]},
        {"level": "Request", "verbs": ["create", "update", "patch", "delete"]},
        {"level": "Metadata"},
    ],
}


class ControlPlane:
    """A running control plane. `kube` and `kubeconfig` have every right."""

    url = layout.API_URL
    ca_file = pki.CA
    kubeconfig = STATE / "admin.kubeconfig"
    simulator_kubeconfig = STATE / "simulator.kubeconfig"
    audit_log = LOGS / "audit.log"

    def __init__(self, binaries):
        self.binaries = binaries
        self.kube = Kube(self.url, self.ca_file, (pki.FOLDER / "admin.crt", pki.FOLDER / "admin.key"))

    def environment(self):
        """This process's environment, with KUBECONFIG set, and kubectl, helm and our programs on PATH."""
        path = os.pathsep.join([str(layout.build_dir()), str(self.binaries), os.environ["PATH"]])
        return {**os.environ, "PATH": path, "KUBECONFIG": str(self.kubeconfig),
                "KUBECACHEDIR": str(STATE / "kubectl")}

    def kubectl(self, *arguments, **options):
        """Takes the options of support.run, and returns its result."""
        return run("kubectl", *arguments, env=self.environment(), **options)

    def helm(self, *arguments, **options):
        return run("helm", *arguments, env=self.environment(), **options)

    def kubeconfig_for(self, service_account, namespace):
        """The path of a kubeconfig with only that service account's rights."""
        token = self.kube.token(service_account, namespace, seconds=24 * 3600)
        return pki.write_kubeconfig(f"{namespace}.{service_account}", {"token": token})

    def audit_events(self):
        """The requests so far from everyone but Kubernetes itself, oldest first."""
        whole_lines = self.audit_log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def is_ready(self):
        try:
            return self.kube.request("GET", "/readyz") == "ok"
        except (ApiError, requests.RequestException):
            return False

    def start(self, sandbox, audit):
        """Returns when the API server answers and the controllers are at work."""
        pki.issue_kubeconfig("admin", "/O=system:masters/CN=lab-admin")
        pki.issue_kubeconfig("simulator", "/O=system:masters/CN=attune-sim")
        sandbox.start("etcd", "etcd", "--data-dir", STATE / "etcd", "--unsafe-no-fsync",
                      "--listen-client-urls", ETCD_URL, "--advertise-client-urls", ETCD_URL,
                      "--listen-peer-urls", "http://127.0.0.1:2380")
        self._start_api_server(sandbox, audit)
        sandbox.wait_for(self.is_ready, "the API server", 300)

        self._start_controller(
            sandbox, "kube-controller-manager", f"--root-ca-file={self.ca_file}",
            "--use-service-account-credentials",
            "--horizontal-pod-autoscaler-sync-period=1s",
            "--horizontal-pod-autoscaler-downscale-stabilization=3s",
            "--horizontal-pod-autoscaler-cpu-initialization-period=0s",
            # A node that is starved of CPU, or is only an object, must not lose its pods.
            "--node-monitor-grace-period=24h", "--node-startup-grace-period=24h")
        self._start_controller(sandbox, "kube-scheduler")
        sandbox.wait_for(lambda: self.kube.find("ServiceAccount", "default", "default"),
                         "the controller manager", 300)

    def _start_api_server(self, sandbox, audit):
        service = "kubernetes.default.svc"
        certificate, key = pki.issue("api-server", "/O=system:masters/CN=kube-apiserver", [
            f"IP:{layout.HOST_ADDRESS}", f"IP:{layout.API_SERVICE_ADDRESS}", "IP:127.0.0.1", "DNS:localhost",
            "DNS:kubernetes", "DNS:kubernetes.default", f"DNS:{service}", f"DNS:{service}.cluster.local"])
        public_key, signing_key = pki.issue("service-accounts", "/CN=service-accounts")
        proxy_authority = pki.create_authority("front-proxy-ca")
        proxy_certificate, proxy_key = pki.issue("front-proxy", "/CN=front-proxy", authority=proxy_authority)
        flags = [
            f"--etcd-servers={ETCD_URL}",
            f"--advertise-address={layout.HOST_ADDRESS}",
            f"--service-cluster-ip-range={layout.SERVICE_NETWORK}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--client-ca-file={self.ca_file}",
            "--authorization-mode=Node,RBAC",
            "--enable-admission-plugins=NodeRestriction",
            "--allow-privileged",
            f"--service-account-issuer=https://{service}.cluster.local",
            f"--service-account-key-file={public_key}",
            f"--service-account-signing-key-file={signing_key}",
            f"--kubelet-client-certificate={certificate}",
            f"--kubelet-client-key={key}",
            f"--kubelet-certificate-authority={self.ca_file}",
            "--kubelet-preferred-address-types=InternalIP",
            "--enable-aggregator-routing",
            f"--proxy-client-cert-file={proxy_certificate}",
            f"--proxy-client-key-file={proxy_key}",
            f"--requestheader-client-ca-file={proxy_authority}",
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        ]
        if audit:
            policy = STATE / "audit-policy.json"
            policy.write_text(json.dumps(AUDIT_POLICY))
            flags += [f"--audit-policy-file={policy}", f"--audit-log-path={self.audit_log}"]
        sandbox.start("kube-apiserver", self.binaries / "kube-apiserver", *flags)

    def _start_controller(self, sandbox, name, *flags):
        kubeconfig = pki.issue_kubeconfig(name, f"/CN=system:{name}")
        sandbox.start(name, self.binaries / name, f"--kubeconfig={kubeconfig}", "--leader-elect=false",
                      "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000", *flags)
