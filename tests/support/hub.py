"""A stand-in for the Hugging Face Hub on loopback: enough for the real client to push and pull."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

USER = "user"
REPO = r"(?P<repo>[^/]+/[^/]+)"


@dataclass
class Repository:
    private: bool = False
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})  # each commit's files, oldest first

    def commit(self, files):
        commit_id = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit_id] = self.files() | files
        return commit_id

    def resolve(self, revision):
        return list(self.commits)[-1] if revision in ("main", None) else revision

    def files(self, revision="main"):
        return self.commits[self.resolve(revision)]


class Handler(BaseHTTPRequestHandler):
    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers))
        routes = {
            r"/api/repos/create": self.create,
            r"/api/validate-yaml": lambda: self.reply({}),
            rf"/api/models/{REPO}/preupload/.+": self.preupload,
            rf"/api/models/{REPO}/commit/.+": self.commit,
            rf"/api/models/{REPO}/tree/(?P<revision>[^/]+)": self.tree,
            rf"/api/(?:models|datasets)/{REPO}(?:/revision/(?P<revision>[^/]+))?": self.info,
            rf"(?:/datasets)?/{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": self.file,
        }
        for pattern, handle in routes.items():
            if match := re.fullmatch(pattern, unquote(urlsplit(self.path).path)):
                parts = match.groupdict()
                if "repo" in parts and parts["repo"] not in self.server.repositories:
                    return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})
                return handle(**parts)
        return self.reply({}, 404, {"X-Error-Code": "EntryNotFound"})

    do_GET = do_HEAD = do_POST = route

    def create(self):
        if "Authorization" not in self.headers:
            return self.reply({"error": "Log in first."}, 401)
        request = json.loads(self.body)
        name = f"{request.get('organization') or USER}/{request['name']}"
        private = bool(request.get("private")) or request.get("visibility") == "private"
        self.server.repositories.setdefault(name, Repository(private))
        return self.reply({"url": f"{self.server.url}/{name}"})

    def preupload(self, repo):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        self.reply({"files": [{"path": path, "uploadMode": "regular", "shouldIgnore": False} for path in paths]})

    def commit(self, repo):
        entries = [entry["value"] for entry in map(json.loads, self.body.splitlines()) if entry["key"] == "file"]
        commit_id = self.server.repositories[repo].commit({e["path"]: base64.b64decode(e["content"]) for e in entries})
        self.reply({"commitOid": commit_id, "commitUrl": f"{self.server.url}/{repo}/commit/{commit_id}"})

    def tree(self, repo, revision):
        files = self.server.repositories[repo].files(revision)
        self.reply(
            [{"type": "file", "path": path, "size": len(data), "oid": tag(data)} for path, data in files.items()]
        )

    def info(self, repo, revision):
        repository = self.server.repositories[repo]
        siblings = [{"rfilename": path} for path in repository.files(revision)]
        self.reply(
            {"id": repo, "sha": repository.resolve(revision), "private": repository.private, "siblings": siblings}
        )

    def file(self, repo, revision, path):
        repository = self.server.repositories[repo]
        headers = {"X-Repo-Commit": repository.resolve(revision)}
        if (data := repository.files(revision).get(path)) is None:
            return self.reply({}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        return self.reply(data, 200, headers | {"ETag": f'"{tag(data)}"'})

    def reply(self, content, status=200, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def tag(data):
    return hashlib.sha1(data).hexdigest()


@contextmanager
def stand_in_hub(home):
    """The server has `repositories`, its `requests`' paths and headers, and the `environment` for a client process."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.repositories, server.requests = f"http://127.0.0.1:{server.server_port}", {}, []
    client = {"HF_ENDPOINT": server.url, "HF_HOME": str(home), "HF_TOKEN": "hf_stand_in", "HF_HUB_OFFLINE": "0"}
    server.environment = os.environ | client | {"HF_HUB_DISABLE_XET": "1", "DISABLE_SAFETENSORS_CONVERSION": "1"}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
