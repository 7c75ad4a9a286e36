//! Sizes, as messages show them.

pub fn show_size(bytes: u64) -> String {
    indicatif::BinaryBytes(bytes).to_string()
}
