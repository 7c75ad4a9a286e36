//! The commands that list what is known.

use super::{Common, Exit};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _common: &Common) -> Result<Exit> {
    match command {}
}
