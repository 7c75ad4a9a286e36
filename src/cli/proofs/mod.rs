//! The commands that check results and write proofs.

use super::{Common, Exit};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _common: &Common) -> Result<Exit> {
    match command {}
}
