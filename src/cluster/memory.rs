//! How a worker divides its memory. The coordinator works out from this what a worker can take.

/// For segments as they arrive.
pub fn worker_cache(memory: u64) -> u64 {
    memory / 8
}

/// For the engines.
pub fn worker_pool(memory: u64) -> u64 {
    crate::budget::usable(memory - worker_cache(memory))
}
