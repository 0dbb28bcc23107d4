"""Finds the mentions in documents on a Ray cluster, or redacts them. The same command resumes."""

import argparse
import logging
import sys

from .._errors import Error
from .._keywords import known_keywords
from ._job import Job, run

INTERRUPTED = 130
# The flags of `extract` that a job on a cluster has no use for.
NOT_SHARED = {"output", "shard", "threads", "to"}


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r}: give a whole number above 0")
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text!r}: give a number from 0 to 1")
    return float(text)


def shared_flags() -> str:
    names = ["from" if it == "format" else it for it in known_keywords("extract")]
    return ", ".join(f"--{name.replace('_', '-')}" for name in names if name not in NOT_SHARED)


def parse() -> Job:
    parser = argparse.ArgumentParser(
        "python -m gner_pipe.ray",
        usage="%(prog)s INPUT… -o OUTPUT [FLAG…]",
        description=__doc__,
        epilog=f"All nodes must see the inputs. As for `gner-pipe extract`: {shared_flags()}",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--output", "-o", required=True, help="a folder for parts, that all nodes see")
    add("--redact", action="store_true", help="write what `gner-pipe redact` would, with its flags")
    add("--address", help="Ray's address [default: the running cluster, else this machine]")
    add("--actors", type=count, metavar="N", help="[default: as many as fit the cluster now]")
    add("--cpus-per-actor", type=count, default=1, metavar="N", help="its threads [default: 1]")
    add("--gpus-per-actor", type=share, default=0, metavar="N", help="above 0, CUDA is used")
    add("--rows-per-part", type=count, default=2000, metavar="N", help="at most [default: 2000]")
    own, others = parser.parse_known_args()
    return Job(**vars(own), arguments=others)


def main() -> int:
    job = parse()
    log = logging.getLogger("gner_pipe")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        totals = run(job)
    except (Error, OSError) as error:
        log.error("error: %s", error)
        return 1
    except KeyboardInterrupt:
        log.error("interrupted; the same command goes on from the finished parts")
        return INTERRUPTED
    summary = "new rows: {rows:,}; with an error: {errors:,}; mentions: {mentions:,}"
    log.info("%s → %s", summary.format_map(totals), job.output)
    return 0


if __name__ == "__main__":
    sys.exit(main())
