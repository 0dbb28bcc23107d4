"""Where a run computes, and in which numbers."""

import torch

from .request import TrainingError


def pick_device(name: str) -> torch.device:
    """`name` is the value of `--device`."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        name = next((kind for kind in available if available[kind]), "cpu")
    device = torch.device(name)
    if not available.get(device.type, True):
        raise TrainingError(
            f"--device {name}: PyTorch {torch.__version__} sees no such GPU; "
            "install a build of it for yours, or give --device cpu"
        )
    if device.type == "cuda":
        use_card(device.index or 0)
    return device


def use_card(number: int) -> None:
    if number >= (count := torch.cuda.device_count()):
        raise TrainingError(
            f"--device cuda:{number}: PyTorch sees {count} of them; give one up to cuda:{count - 1}"
        )
    try:
        torch.cuda.set_device(number)
        # A build of PyTorch lists cards that it has no kernels for, and fails at the first.
        torch.ones(1, device=f"cuda:{number}").sum().item()
    except RuntimeError as error:
        major, minor = torch.cuda.get_device_capability(number)
        reason = str(error).partition("\n")[0]
        raise TrainingError(
            f"cuda:{number}, {torch.cuda.get_device_name(number)} (sm_{major}{minor}), cannot run "
            f"PyTorch {torch.__version__}, which is for {', '.join(torch.cuda.get_arch_list())} "
            f"({reason}); install a build for this card, or give another --device, such as cpu"
        ) from error


def free_cached_memory(device: torch.device) -> None:
    """PyTorch keeps what a step has freed, and the extractor is another process."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
    elif device.type == "mps":
        torch.mps.empty_cache()


def is_bf16_fast(device: torch.device) -> bool:
    """Without instructions for it, bf16 still works, but is several times slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Older releases of PyTorch cannot say.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16"))
