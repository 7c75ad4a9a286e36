//! Turns signals into a request to stop.
#![allow(unsafe_code)]

use crate::error::{Error, Result};
use crate::stop::Stop;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// From now on SIGINT, SIGTERM, SIGUSR1 and SIGHUP ask for a clean stop instead of ending the
/// process. SIGHUP stays ignored if it is, as under `nohup`.
pub fn stop_on_signals() -> Result<Stop> {
    let flag = Arc::new(AtomicBool::new(false));
    // A file size limit then fails the write with a message, as a full disk does.
    let ignored = (SIGXFSZ, Arc::default());
    let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let stopping = [SIGINT, SIGTERM, SIGUSR1].into_iter().chain(hang_up);
    // A second Ctrl-C ends the process at once, which the store survives.
    let impatient = signal_hook::flag::register_conditional_default(SIGINT, flag.clone());
    impatient.map_err(|error| Error::Internal(format!("cannot handle SIGINT: {error}")))?;
    for (signal, flag) in stopping.map(|signal| (signal, flag.clone())).chain([ignored]) {
        signal_hook::flag::register(signal, flag)
            .map_err(|error| Error::Internal(format!("cannot handle signal {signal}: {error}")))?;
    }
    Ok(Stop::on_signal(flag))
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with a null new action the call only fills in the
    // old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
