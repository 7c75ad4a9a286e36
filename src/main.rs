//! The `sylver` command.

mod heap;

#[global_allocator]
static ALLOCATOR: heap::Heap = heap::Heap;

fn main() -> std::process::ExitCode {
    // By default freed memory is kept for seconds, and counts against the budget meanwhile.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 25);
    sylver::run_command_line()
}
