"""Builds NVIDIA's libraries for a GPU that computes nothing, and counts what it is asked to do."""

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("mock_cuda.c")
COUNTED = {
    "launches": r"_*cu(da)?Launch\w*Kernel.*|cublas.*([Gg]emm|geam|Matmul$).*|cudaMemset.*",
    "copies": r"cudaMemcpy.*",
    "waits": r"cuda(Device|Stream|Event)Synchronize",
}


def stub(name: str) -> str:
    counters = [counter for counter, pattern in COUNTED.items() if re.fullmatch(pattern, name)]
    body = "".join(f"extern _Atomic unsigned long {it}; {it}++; use_device(); " for it in counters)
    return f"int {name}() {{ {body}return 0; }}"


def functions(library: Path, which: str) -> set[str]:
    listed = subprocess.check_output(["nm", "-D", which, library], text=True)
    return set(re.findall(r" (_*cu\w+)", listed))


def build(runtime: Path, folder: Path) -> dict[str, str]:
    """`runtime` is onnxruntime-gpu's `capi` folder. Returns the variables that select both."""
    provider = runtime / "libonnxruntime_providers_cuda.so"
    linked = subprocess.check_output(["objdump", "-p", provider], text=True)
    libraries = {*re.findall(r"NEEDED +(lib(?:cu|nv)\S+)", linked), "libcuda.so.1", "libcudnn.so.9"}
    version = next(it for it in libraries if "cudart" in it).rpartition(".")[2]
    # The libraries share the state of one mock, and hold only the stubs.
    mock = folder / "libmock.so"
    compiler = ["cc", "-shared", "-fPIC"]
    subprocess.run([*compiler, f"-DCUDA={version}", str(SOURCE), "-o", str(mock)], check=True)
    names = sorted(functions(provider, "--undefined-only") - functions(mock, "--defined-only"))
    (folder / "stubs.c").write_text("\n".join(["void use_device(void);", *map(stub, names)]))
    for library in libraries:
        (folder / "versions").write_text(f"{library} {{ global: *; }};")
        flags = [f"-Wl,-soname,{library},--version-script,versions", "-o", library]
        subprocess.run([*compiler, *flags, "stubs.c", "-L.", "-lmock"], cwd=folder, check=True)
    return {
        "LD_LIBRARY_PATH": str(folder),
        "ORT_DYLIB_PATH": str(next(runtime.glob("libonnxruntime.so*"))),
        "GNER_PIPE_SKIP_GPU_CHECK": "1",
    }


def counts(standard_error: str) -> dict[str, int]:
    """From the lines that the mock prints when a process ends."""
    lines = re.findall(r"^mock: (\w+) (\d+)$", standard_error, re.M)
    return {name: int(number) for name, number in lines}
