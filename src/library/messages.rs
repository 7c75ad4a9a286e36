//! The engine's messages name the command's flags. The library's users have options instead.

use crate::error::Error;

const REWORDINGS: [(&str, &str); 6] = [
    ("--memory", "`memory`"),
    ("--threads", "`threads`"),
    (", or add --no-lock if you are sure to run only one at a time", ""),
    (", and --store names another", ""),
    ("--store", "store"),
    ("stopped by a signal", "cancelled"),
];

pub fn reword(text: &str) -> String {
    REWORDINGS.iter().fold(text.into(), |text, (flag, words)| text.replace(flag, words))
}

pub fn reword_error(mut error: Error) -> Error {
    if let Error::Input(text) | Error::TooLarge(text) | Error::Disk(text) = &mut error {
        *text = reword(text);
    }
    error
}
