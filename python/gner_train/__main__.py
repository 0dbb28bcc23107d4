"""`python -m gner_train REQUEST.json`: trains, and writes one JSON event per line."""

import os
import sys
import threading
from pathlib import Path

import torch

from .request import Request, TrainingError, emit
from .trainer import Trainer


def exit_with_parent() -> None:
    """The parent holds our stdin open, so its end means that the parent is gone."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> int:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    request = Request.read(Path(sys.argv[1]))
    if request.threads:
        torch.set_num_threads(request.threads)
    # Tiny attention weights and gradients become denormal, which is very slow on a CPU.
    torch.set_flush_denormal(True)
    try:
        Trainer(request).run()
    except (TrainingError, OSError) as error:
        emit("error", message=str(error))
        return 1
    except torch.OutOfMemoryError:
        emit("error", message="the device ran out of memory; lower --batch-size")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
