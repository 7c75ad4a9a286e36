//! The `sylver` command.

/// With glibc's allocator, the caches of blocks in many sizes fragment the heap beyond the memory
/// budget, and a long search spends up to a third of its time looking for free chunks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // By default freed memory is kept for seconds, and counts against the budget meanwhile.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 25);
    sylver::run_command_line()
}
