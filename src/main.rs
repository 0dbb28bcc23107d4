use std::process::ExitCode;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet. ONNX Runtime reads this when it is loaded.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    gner_pipe::run_command_line(std::env::args_os())
}
