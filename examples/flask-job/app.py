"""A long job behind POST /jobs. Start it with: flask --app app run --port 8732"""

import math
import os
from typing import Any

from flask import Flask

import jobs


def count_primes(job: jobs.Job, body: Any) -> dict[str, int]:
    """Stands for your own work. What it returns is the task's output."""
    below = body.get("below") if isinstance(body, dict) else None
    if not isinstance(below, int):
        raise TypeError("below must be a whole number")
    primes = 0
    for number in range(2, below):
        job.report(number / below)
        primes += all(number % divisor for divisor in range(2, math.isqrt(number) + 1))
    return {"primes": primes}


store = jobs.Store(os.getenv("JOBS_DATABASE", "jobs.db"), float(os.getenv("JOBS_LEASE", "60")))
app = Flask(__name__)
app.register_blueprint(jobs.blueprint(store, count_primes), url_prefix="/jobs")
