//! A worker: it greets the coordinator, keeps a lease, takes orders, and computes.
//!
//! One thread does the talking, so the lease is renewed however busy the computing threads are.

mod epoch;
mod orders;
mod resources;
mod service;
mod storage;
mod supply;
mod work;

pub use service::{WorkerOptions, serve};
