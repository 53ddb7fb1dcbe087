fn main() -> std::process::ExitCode {
    parapet::run(std::env::args_os())
}
