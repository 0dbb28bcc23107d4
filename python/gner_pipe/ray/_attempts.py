"""Ends a job at a part that kills every actor that takes it. Ray Data would retry it for ever."""

import json
from collections import Counter

import ray

from .._errors import Error

MOST_ATTEMPTS = 4


class Attempts:
    """How often each assignment was begun. It is an actor, so that it outlives the workers."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()

    def begin(self, number: int) -> int:
        self.counts[number] += 1
        return self.counts[number]


AttemptsActor = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Attempts)


def fatal_part(assignment: str) -> Error:
    part = json.loads(assignment)
    first, last = (part["files"][end]["file"]["path"] for end in [0, -1])
    files = first if first == last else f"{first} to {last}"
    place = f"{files}, rows {part['rows']['start'] + 1} to {part['rows']['end']}"
    remedy = "give the actors more memory, or lower --rows-per-part or --max-document-size"
    return Error(f"{place}: {MOST_ATTEMPTS} actors died while they worked on this part; {remedy}")
