//! `sylver completions`.

use super::common::{say, say_json};
use super::{Common, Exit};
use crate::error::Result;
use clap::CommandFactory;
use clap_complete::Shell;

const HELP: &str = "\
Examples:
  source <(sylver completions bash)      in this shell, or as a line of ~/.bashrc
  source <(sylver completions zsh)       in ~/.zshrc, after compinit
  sylver completions fish > ~/.config/fish/completions/sylver.fish";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, common: &Common) -> Result<Exit> {
    // The script goes into memory first, as the generator panics on a closed pipe.
    let mut script = vec![];
    clap_complete::generate(shell, &mut super::Arguments::command(), "sylver", &mut script);
    let script = String::from_utf8_lossy(&script);
    if common.json {
        say_json(&serde_json::json!({"shell": shell.to_string(), "script": script}))?;
    } else {
        say(script.trim_end())?;
    }
    Ok(Exit::Done)
}
