"""The service half of Junban's submit and status protocol, as a Flask blueprint."""

import hashlib
import json
import logging
import sqlite3
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing
from typing import Any

from flask import Blueprint, Response, abort, request, url_for

log = logging.getLogger(__name__)

Status = dict[str, Any]
DEAD = "the process that ran the job died, or lost its CPU"


class CancelledError(Exception):
    """Raised inside work that must stop."""


class Store:
    """Jobs in one SQLite file, which every process of one machine shares.

    For several machines, write these five methods for a database that they all reach.
    Each is one atomic step, and a job's first end is final.
    """

    def __init__(self, path: str, lease: float = 60) -> None:
        self.path = path
        self.lease = lease
        self._run(
            "CREATE TABLE IF NOT EXISTS jobs"
            " (id TEXT PRIMARY KEY, lease REAL, progress REAL, cancel INTEGER, ending TEXT)"
        )

    def _run(self, sql: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.path, timeout=10)) as database, database:
            return database.execute(sql, values).fetchall()

    def create(self, job_id: str) -> bool:
        """Return True to the one caller that must run the job."""
        sql = "INSERT OR IGNORE INTO jobs VALUES (?, ?, 0, 0, NULL) RETURNING id"
        return bool(self._run(sql, job_id, time.time() + self.lease))

    def renew(self, job_id: str, progress: float) -> bool:
        """Extend the lease, and return whether the work should go on."""
        sql = "UPDATE jobs SET lease = ?, progress = ? WHERE id = ? AND ending IS NULL RETURNING cancel"
        return self._run(sql, time.time() + self.lease, progress, job_id) == [(0,)]

    def cancel(self, job_id: str) -> None:
        self._run("UPDATE jobs SET cancel = 1 WHERE id = ?", job_id)

    def finish(self, job_id: str, ending: str) -> None:
        self._run("UPDATE jobs SET ending = ? WHERE id = ? AND ending IS NULL", ending, job_id)

    def status(self, job_id: str) -> Status | None:
        """Read a job, which has failed if its lease has run out."""
        sql = "UPDATE jobs SET ending = ? WHERE id = ? AND ending IS NULL AND lease < ?"
        self._run(sql, json.dumps({"state": "failed", "error": DEAD}), job_id, time.time())
        rows = self._run("SELECT progress, ending FROM jobs WHERE id = ?", job_id)
        if not rows:
            return None
        progress, ending = rows[0]
        return json.loads(ending) if ending else {"state": "running", "progress": progress}


class Job:
    """A job that runs in this process."""

    def __init__(self, store: Store, job_id: str, callback: str) -> None:
        self._store = store
        self._id = job_id
        self._callback = callback
        self._progress = 0.0
        self._stop = threading.Event()
        self._ended = threading.Event()
        self._renewed = time.monotonic()

    def report(self, progress: float) -> None:
        """Record progress from 0 to 1. Call it often: this is where a cancel stops the work."""
        self._progress = progress
        if self._stop.is_set():
            raise CancelledError("the job was cancelled")
        if time.monotonic() - self._renewed > self._store.lease * 0.75:
            raise CancelledError("the job could not renew its lease")

    def start(self, work: "Work", body: Any) -> None:
        threading.Thread(target=self._keep_lease, daemon=True).start()
        threading.Thread(target=self._perform, args=(work, body), daemon=True).start()

    def _keep_lease(self) -> None:
        while not self._ended.wait(self._store.lease / 12):
            try:
                if not self._store.renew(self._id, self._progress):
                    self._stop.set()
                self._renewed = time.monotonic()
            except sqlite3.Error:
                log.exception("could not renew the lease of job %s", self._id)

    def _perform(self, work: "Work", body: Any) -> None:
        try:
            self._store.finish(self._id, self._outcome(work, body))
        finally:
            self._ended.set()
        if self._callback.startswith(("https://", "http://")):
            self._call_back()

    def _outcome(self, work: "Work", body: Any) -> str:
        try:
            return json.dumps({"state": "succeeded", "output": work(self, body)}, allow_nan=False)
        except Exception as error:
            log.exception("job %s failed", self._id)
            return json.dumps({"state": "failed", "error": str(error) or type(error).__name__})

    def _call_back(self) -> None:
        """Try once, since polling finds the end anyway."""
        body = json.dumps(self._store.status(self._id)).encode()
        call = urllib.request.Request(self._callback, body, {"Content-Type": "application/json"})
        try:
            urllib.request.urlopen(call, timeout=30).close()
        except OSError as error:
            log.warning("the callback of job %s failed: %s", self._id, error)


Work = Callable[[Job, Any], object]


def blueprint(store: Store, work: Work) -> Blueprint:
    """Run work once for each Idempotency-Key, with the request's JSON as its input."""
    routes = Blueprint(work.__name__, __name__)

    @routes.post("")
    def submit() -> tuple[str, int, dict[str, str]]:
        key = request.headers.get("Idempotency-Key")
        if not key:
            abort(Response("the Idempotency-Key header is missing", 400))
        try:
            body = json.loads(request.get_data() or "{}")
        except ValueError as error:
            abort(Response(f"the body is not JSON: {error}", 400))
        job_id = hashlib.sha256(key.encode()).hexdigest()
        if store.create(job_id):
            Job(store, job_id, request.headers.get("Junban-Callback", "")).start(work, body)
        return "", 202, {"Location": url_for(".show_or_cancel", job_id=job_id)}

    @routes.route("/<job_id>", methods=["GET", "DELETE"])
    def show_or_cancel(job_id: str) -> Status:
        if request.method == "DELETE":
            store.cancel(job_id)
        return store.status(job_id) or abort(Response("there is no such job", 404))

    return routes
