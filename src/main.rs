use std::process::ExitCode;

// The data stages make and free many small values on all threads, which the system's allocator is slow at.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet. ONNX Runtime reads this when it is loaded.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    gner_pipe::run_command_line(std::env::args_os())
}
