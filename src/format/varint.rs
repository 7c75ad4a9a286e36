//! Unsigned LEB128: seven bits a byte, lowest first, the top bit set on all bytes but the last.

use super::malformed;
use crate::error::Result;

#[inline]
pub fn write(out: &mut Vec<u8>, mut n: u32) {
    while n >= 0x80 {
        out.push(n as u8 | 0x80);
        n >>= 7;
    }
    out.push(n as u8);
}

/// Takes one number off the front of `bytes`.
#[inline]
pub fn read(bytes: &mut &[u8]) -> Result<u32> {
    let mut n = 0u64;
    for (place, &byte) in bytes.iter().take(5).enumerate() {
        n |= u64::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            *bytes = &bytes[place + 1..];
            return u32::try_from(n).map_err(|_| malformed("a number needs more than 32 bits"));
        }
    }
    Err(malformed("a number is cut short or too long"))
}
