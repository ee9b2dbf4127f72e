"""Debian's Prometheus on loopback, and a stand-in for the network before it.

    prometheus.write({"__name__": "errors", "pod": "web-0"}, [(time.time() - 3600, 0.5), ...])
    prometheus.set("errors", 7, pod="web-0")
    with FaultyFront(prometheus) as front:   # Give front.url to the program under test.
        front.fault = partial("a store is down")
"""

import contextlib
import dataclasses
import http.server
import json
import socket
import struct
import subprocess
import threading
import time
import urllib.parse

import requests
import yaml

from . import pki
from .support import LabError, tail, wait_for

USERNAME, PASSWORD = "reader", "open-sesame"
PASSWORD_BCRYPT = "$2b$04$fFeNzmloXvhXJ0SjMU1w8OJP/LmJcHhTI3j4SVbAiUpNnbftrrqmO"
# Longer than twice any history, so that the past is written like the present and nothing is compacted.
BLOCK = "400d"


def _varint(number):
    groups = [number >> shift & 0x7f for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def _field(number, content):
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _write_request(labels, samples):
    """One series in the remote-write format: protobuf, as a single literal of Snappy."""
    names = (_field(1, _field(1, name.encode()) + _field(2, text.encode()))
             for name, text in sorted(labels.items()))
    values = (_field(2, struct.pack("<BdB", 0x09, value, 0x10) + _varint(int(at * 1000)))
              for at, value in samples)
    message = _field(1, b"".join([*names, *values]))
    return _varint(len(message)) + struct.pack("<BI", 63 << 2, len(message) - 1) + message


def _session():
    session = requests.Session()
    session.trust_env = False
    return session


class Prometheus:
    """The real server. With `tls` its certificate is from the lab's authority; `login` asks for PASSWORD.

    It scrapes each HOST:PORT in `targets` once a second.
    """

    def __init__(self, folder, *, prefix="", tls=False, login=False, targets=()):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.origin = f"{'https' if tls else 'http'}://{address}"
        self.url = self.origin + prefix
        self.http = _session()
        web = {}
        if tls:
            certificate, key = pki.issue(f"prometheus-{address}", "/CN=prometheus", ["IP:127.0.0.1"])
            web["tls_server_config"] = {"cert_file": str(certificate), "key_file": str(key)}
            self.http.verify = str(pki.CA)
        if login:
            web["basic_auth_users"] = {USERNAME: PASSWORD_BCRYPT}
            self.http.auth = (USERNAME, PASSWORD)
        (folder / "web.yaml").write_text(yaml.safe_dump(web))
        job = {"job_name": "targets", "scrape_interval": "1s", "static_configs": [{"targets": list(targets)}]}
        (folder / "prometheus.yaml").write_text(yaml.safe_dump({"scrape_configs": [job] if targets else []}))
        self._log = folder / "prometheus.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen([
                "prometheus", f"--config.file={folder}/prometheus.yaml",
                f"--web.config.file={folder}/web.yaml",
                f"--web.listen-address={address}", f"--web.external-url={self.url}/",
                "--web.enable-remote-write-receiver", f"--storage.tsdb.path={folder}/data",
                f"--storage.tsdb.min-block-duration={BLOCK}", f"--storage.tsdb.max-block-duration={BLOCK}",
                "--storage.tsdb.retention.time=10y"], stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            wait_for(self._ready, "Prometheus", interval=0.05)
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _ready(self):
        if self._process.poll() is not None:
            raise LabError(f"Prometheus has stopped:\n{tail(self._log)}")
        with contextlib.suppress(requests.ConnectionError):
            return self.http.get(f"{self.url}/-/ready", timeout=10).ok

    def write(self, labels, samples):
        """Adds (Unix time, value) pairs of the last 200 days to one series, which takes them oldest first."""
        reply = self.http.post(f"{self.url}/api/v1/write", _write_request(labels, samples), timeout=60)
        if not reply.ok:
            raise LabError(f"Prometheus refused samples of {labels}: {reply.text}")

    def set(self, name, value, **labels):
        """The value that instant queries see from now on, for five minutes."""
        time.sleep(0.001)  # A series takes one sample a millisecond.
        self.write({"__name__": name, **labels}, [(time.time(), value)])

    def query(self, text):
        """The `result` of an instant query."""
        reply = self.http.get(f"{self.url}/api/v1/query", params={"query": text}, timeout=60)
        reply.raise_for_status()
        return reply.json()["data"]["result"]


@dataclasses.dataclass
class Request:
    method: str
    path: str
    parameters: dict[str, str]  # From the URL and the form.
    headers: dict[str, str]


class FaultyFront:
    """A stand-in for a gateway before Prometheus, for injecting faults. Unless told to, it changes nothing.

    `fault` is None or one of the functions below, and meets the requests for which `when` holds. With a
    `token`, any other bearer gets 401. `requests` has all so far, oldest first.
    """

    def __init__(self, prometheus, *, token=None):
        self.prometheus, self.token = prometheus, token
        self.fault, self.when = None, lambda request: True
        self.requests = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.front = self
        self.url = prometheus.url.replace(prometheus.origin, f"http://127.0.0.1:{self._server.server_port}")
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def slow(seconds=None):
    """Passes the request on after that long; with no time, once the fault has been taken away."""
    def fault(handler):
        front, began = handler.server.front, time.monotonic()
        while front.fault is fault and (seconds is None or time.monotonic() < began + seconds):
            if front.closing.wait(0.05):
                return
        handler.reply(*handler.upstream())
    return fault


def huge():
    """An answer that is well-formed so far, and never ends."""
    def fault(handler):
        handler.begin(200)
        handler.wfile.write(b'{"status":"success","data":{"resultType":"matrix","result":[{"values":[')
        while not handler.server.front.closing.is_set():
            handler.wfile.write(b'[1700000000,"1"],' * 4096)
    return fault


def partial(warning="injected warning", change=lambda result: result):
    """The real answer with a warning, and with its `result` as `change` leaves it."""
    def fault(handler):
        answer = json.loads(handler.upstream()[1])
        answer["data"]["result"] = change(answer["data"]["result"])
        handler.reply(200, json.dumps(answer | {"warnings": [warning]}).encode())
    return fault


def failing(code=500, text="injected fault", after=0):
    def fault(handler):
        if not handler.server.front.closing.wait(after):
            handler.reply(code, text.encode())
    return fault


def redirecting(url):
    """Sends the client to the same path at `url`."""
    return lambda handler: handler.reply(307, b"", {"Location": url + handler.path})


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        self.socket.bind(self.server_address)  # The base class would also look up the host's name.
        self.server_port = self.socket.getsockname()[1]


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        front, url = self.server.front, urllib.parse.urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parameters = dict(urllib.parse.parse_qsl(f"{url.query}&{self.body.decode()}"))
        request = Request(self.command, url.path, parameters, dict(self.headers))
        front.requests.append(request)
        fault, shown = front.fault, self.headers.get("Authorization")
        with contextlib.suppress(OSError):  # The client may hang up.
            if front.token and shown != f"Bearer {front.token}":
                self.reply(401, f"not accepted: {shown}".encode())  # Careless gateways do repeat it.
            elif fault and front.when(request):
                fault(self)
            else:
                self.reply(*self.upstream())

    do_GET = do_POST = serve

    def upstream(self):
        real = self.server.front.prometheus
        with _session() as session:
            reply = session.request(self.command, real.origin + self.path, data=self.body, timeout=60,
                                    headers={"Content-Type": self.headers.get("Content-Type")},
                                    auth=real.http.auth, verify=real.http.verify)
        return reply.status_code, reply.content

    def begin(self, code, headers=None):
        self.send_response_only(code)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, code, body, headers=None):
        self.begin(code, {"Content-Length": len(body), **(headers or {})})
        self.wfile.write(body)
