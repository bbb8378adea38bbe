"""A stand-in for a schema registry on loopback, with the part of its API that clients need."""

import base64
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

from confluent_kafka.schema_registry import SchemaRegistryClient


class Registry(ThreadingHTTPServer):
    """It answers with each status in `failures` first, and wants any `credentials`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.schemas, self.failures, self.credentials, self.asked = [], [], None, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.client = SchemaRegistryClient({"url": self.url})
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema):
        others = [own for own in self.schemas if own["subject"] == subject]
        if not (same := [own for own in others if own["schema"] == schema["schema"]]):
            number = len(self.schemas) + 1
            names = {"id": number, "guid": str(uuid.UUID(int=number)), "subject": subject}
            self.schemas += (same := [schema | names | {"version": len(others) + 1}])
        return same[0]

    def find(self, path, is_serialized):
        match path:
            case ["schemas", kind, name]:
                found = [own for own in self.schemas if str(own[kind[:-1]]) == name]
            case ["subjects", subject, "versions", version]:
                found = [own for own in self.schemas if own["subject"] == subject]
                found = found[int(version) - 1 :]
            case _:
                return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        if not found:
            return 404, {"error_code": 40403, "message": "Schema not found"}
        if found[0].get("schemaType") == "PROTOBUF" and not is_serialized:
            return 200, found[0] | {"schema": 'syntax = "proto3";'}
        return 200, found[0]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(data := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(data)

    def _path(self):
        return list(map(unquote, urlparse(self.path).path.split("/")[1:]))

    def do_POST(self):
        if self._path() == ["token"]:
            return self._answer(401, {"error": "invalid_client"})
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(200, self.server.register(self._path()[1], schema))

    def do_GET(self):
        registry, given = self.server, self.headers.get("Authorization", "").removeprefix("Basic ")
        registry.asked.append(self.path)
        if registry.credentials not in (None, base64.b64decode(given).decode()):
            self._answer(401, {"error_code": 401, "message": "Unauthorized"})
        elif self._path()[0] == "page":
            self._answer(200, "<html>Sign in</html>")
        elif registry.failures:
            self._answer(status := registry.failures.pop(), {"error_code": status, "message": ""})
        else:
            form = parse_qs(urlparse(self.path).query).get("format")
            self._answer(*registry.find(self._path(), form == ["serialized"]))
