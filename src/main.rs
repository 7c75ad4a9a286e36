//! The `sylver` command.

fn main() -> std::process::ExitCode {
    sylver::run_command_line()
}
