"""A stand-in for GitLab's REST API on loopback, with its awkward habits.

It pages by 20 unless told more, lists children before parents, keeps blocked and expired members and what is marked
for deletion in its lists, adds shared projects unless told not to, throttles member lists, and fails on request.
"""

import itertools
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "sample-gitlab-token"
OWNER, MAINTAINER, DEVELOPER, REPORTER, PLANNER, GUEST = 50, 40, 30, 20, 15, 10


@dataclass(eq=False)
class Thing:
    """A group, a project or a user."""

    kind: str
    id: int
    path: str
    name: str
    parent: "Thing | None" = None
    marked: str | None = None
    state: str = "active"
    bot: bool = False
    email: str | None = None

    def __post_init__(self):
        self.members, self.shared_with = {}, {}

    @property
    def lineage(self):
        return [*(self.parent.lineage if self.parent else ()), self]

    @property
    def full_path(self):
        return "/".join(thing.path for thing in self.lineage)

    def add(self, user, level, expires_at=None, **more):
        self.members[user] = {"access_level": level, "expires_at": expires_at, **more}
        return user

    def mark_for_deletion(self):
        self.marked, self.path = "2026-01-01", f"{self.path}-deletion_scheduled-{self.id}"

    def all_members(self):
        rows = [pair for thing in self.lineage for pair in thing.members.items()]
        rows += [(thing, {"access_level": OWNER, "expires_at": None}) for thing in self.lineage if thing.kind == "user"]
        for group, most in (pair for thing in self.lineage for pair in thing.shared_with.items()):
            rows += [(u, m | {"access_level": min(most, m["access_level"])}) for u, m in group.members.items()]
        return dict(sorted(rows, key=lambda pair: pair[1]["access_level"]))

    def shown(self):
        row = {"id": self.id, "name": self.name, "path": self.path, "marked_for_deletion_on": self.marked}
        if self.kind == "group":
            return row | {"full_path": self.full_path, "parent_id": self.parent and self.parent.id}
        if self.kind == "user":
            confirmed = {"email": self.email, "confirmed_at": "2026-01-01T00:00:00Z"} if self.email else {}
            return {"id": self.id, "username": self.path, "name": self.name, "bot": self.bot, **confirmed}
        # A user's namespace has an id of its own, which is not the user's.
        home = self.parent.id + (500_000 if self.parent.kind == "user" else 0)
        return row | {
            "path_with_namespace": self.full_path,
            "namespace": {"id": home, "kind": self.parent.kind, "full_path": self.parent.full_path},
            "shared_with_groups": [{"group_id": group.id} for group in self.shared_with],
        }


class GitLabServer:
    def __init__(self):
        self.things, self.calls, self.faults = {}, [], []
        self.reverse, self.members_limit, self.window_seconds, self.throttled = False, 0, 60, 0
        self._ids, self._window = {kind: itertools.count(1) for kind in ("group", "project", "user")}, (0, 0)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.gitlab = self
        self.url = self.link_base = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def _make(self, kind, path, parent=None, name="", **more):
        thing = Thing(kind, next(self._ids[kind]), path, name or path, parent, **more)
        self.things[kind, thing.id] = thing
        return thing

    def group(self, path, parent=None, name=""):
        return self._make("group", path, parent, name)

    def project(self, path, parent):
        return self._make("project", path, parent)

    def user(self, username, **more):
        return self._make("user", username, name=f"Sample {username}", **more)

    def destroy(self, gone):
        self.things = {key: thing for key, thing in self.things.items() if gone not in thing.lineage}

    def fail(self, pattern, status, body=b"Something went wrong", times=10**9, **headers):
        """Answer so to requests whose path and query match."""
        self.faults.append([re.compile(pattern), times, status, body, headers])

    def answer(self, target, token):
        self.calls.append(target)
        if token != TOKEN:
            return 401, {"message": "401 Unauthorized"}, {}
        for fault in self.faults:
            pattern, times, status, body, headers = fault
            if times and pattern.search(target):
                fault[1] -= 1
                return status, body, {name.replace("_", "-"): value for name, value in headers.items()}
        address = urlsplit(target)
        if "/members/all" in address.path and self._is_over_limit():
            return 429, b"Retry later", {"Retry-After": self.window_seconds}
        query = dict(parse_qsl(address.query))
        found = self._find([unquote(part) for part in address.path.split("/")[3:]], query)
        if found is None:
            return 404, {"message": "404 Not found"}, {}
        return self._page(address.path, query, found) if isinstance(found, list) else (200, found, {})

    def _is_over_limit(self):
        window = time.time() // self.window_seconds
        self._window = window, (self._window[1] if self._window[0] == window else 0) + 1
        over = bool(self.members_limit) and self._window[1] > self.members_limit
        self.throttled += over
        return over

    def _each(self, kind):
        return [thing for thing in list(self.things.values()) if thing.kind == kind]

    def _find(self, parts, query):
        if parts == ["projects"]:
            return [project.shown() for project in self._each("project")]
        kind, name, *rest = parts
        if name.isdecimal():
            thing = self.things.get((kind[:-1], int(name)))
        else:
            thing = next((thing for thing in self._each(kind[:-1]) if thing.full_path == name), None)
        if thing is None or not rest:
            return thing and thing.shown()
        if rest == ["descendant_groups"]:
            below = [group for group in self._each("group") if thing in group.lineage[:-1]]
            return [group.shown() for group in sorted(below, key=lambda group: -len(group.lineage))]
        if rest == ["projects"]:
            deep, shared = query.get("include_subgroups") == "true", query.get("with_shared") != "false"
            return [
                project.shown()
                for project in self._each("project")
                if thing in project.lineage[0 if deep else -2 :] or (shared and thing in project.shared_with)
            ]
        rows = [
            {"id": user.id, "username": user.path, "name": user.name, "state": user.state, **member}
            for user, member in (thing.all_members() if "all" in rest else dict(thing.members)).items()
            if query.get("state") != "active" or member.get("membership_state") != "awaiting"
        ]
        return next((row for row in rows if row["id"] == int(rest[-1])), None) if rest[-1].isdecimal() else rows

    def _page(self, path, query, rows):
        size = min(100, int(query.get("per_page", 20)))
        if query.get("pagination") == "keyset" and path == "/api/v4/projects":
            page = [row for row in rows if row["id"] > int(query.get("id_after", 0))][:size]
            following = {"id_after": page[-1]["id"]} if len(page) == size else None
        else:
            number = int(query.get("page", 1))
            page = rows[:: -1 if self.reverse else 1][(number - 1) * size : number * size]
            following = {"page": number + 1} if number * size < len(rows) else None
        link = following and f'<{self.link_base}{path}?{urlencode(query | following)}>; rel="next"'
        return 200, page, {"Link": link} if link else {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def do_GET(self):
        status, body, headers = self.server.gitlab.answer(self.path, self.headers.get("PRIVATE-TOKEN"))
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def event(name, thing):
    """The body of a hook."""
    return {"event_name": name, f"{thing.kind}_id": thing.id, "name": thing.name, "path": thing.path}
