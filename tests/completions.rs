//! `sylver completions`.

mod common;

use common::{Folder, Run};
use std::process::Command;

#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::new();
    folder.write("script", folder.ok("completions bash").out);
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _sylver sylver "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    for (typed, expected) in [
        ("sylver nim", "nim-value\n"),
        ("sylver games ma", "matrix\n"),
        ("sylver solve --all", "--all-moves\n"),
        ("sylver solve --engine f", "finite\n"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete]).arg(folder.path("script")).args(typed.split(' '));
        assert_eq!(Run::of(&mut bash).out, expected, "{typed}");
    }
}

#[test]
fn every_shell_has_a_script() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let printed = folder.json(&format!("completions {shell}"));
        assert!(printed["script"].as_str().unwrap().contains("all-moves"), "{shell}");
    }
    let run = folder.run("completions csh");
    assert!(run.code == 2 && run.err.contains("bash"), "{}", run.err);
}
