//! Unsigned LEB128: seven bits a byte, lowest first, the top bit set on all bytes but the last.

use super::malformed;
use crate::error::Result;

const TOP_BITS: u64 = 0x8080_8080_8080_8080;

#[inline]
pub fn write(out: &mut Vec<u8>, mut n: u32) {
    while n >= 0x80 {
        out.push(n as u8 | 0x80);
        n >>= 7;
    }
    out.push(n as u8);
}

/// Writes each number in turn. This is much quicker than repeated `write` when all are below 128.
#[inline]
pub fn write_all(out: &mut Vec<u8>, numbers: &[u32]) {
    if numbers.iter().fold(0, |bits, n| bits | n) < 0x80 {
        out.extend(numbers.iter().map(|&n| n as u8));
    } else {
        numbers.iter().for_each(|&n| write(out, n));
    }
}

/// Takes one number off the front of `bytes`.
#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Result<u32> {
    // Most numbers have one byte or two. Both are read with no branch, as the processor could not predict it.
    if let &[first, second, ..] = *bytes
        && first & second < 0x80
    {
        let has_second = first >> 7;
        *bytes = &bytes[1 + usize::from(has_second)..];
        return Ok(u32::from(first & 0x7f) | u32::from(second * has_second) << 7);
    }
    let (n, rest) = read_any(bytes)?;
    *bytes = rest;
    Ok(n)
}

/// The slow path of `read`, for a number of any length. Returns the number and the bytes after it.
#[inline(never)]
fn read_any(bytes: &[u8]) -> Result<(u32, &[u8])> {
    let mut n = 0u64;
    for (place, &byte) in bytes.iter().take(5).enumerate() {
        n |= u64::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            let n = u32::try_from(n).map_err(|_| malformed("a number needs more than 32 bits"))?;
            return Ok((n, &bytes[place + 1..]));
        }
    }
    Err(malformed("a number is cut short or too long"))
}

/// Takes `count` numbers off the front of `bytes`, and appends them to `out`.
#[inline]
pub fn read_all(bytes: &mut &[u8], count: u64, out: &mut Vec<u32>) -> Result<()> {
    if count > bytes.len() as u64 {
        return Err(malformed("a number is cut short"));
    }
    let (mut rest, mut done) = (*bytes, out.len());
    out.resize(done + count as usize, 0);
    while done < out.len() {
        // Most numbers have one byte. So eight bytes are copied as if each were a number, and those before
        // the first byte with its top bit set are kept.
        if let (Some(eight), Some(room)) = (rest.first_chunk(), out.get_mut(done..done + 9)) {
            room[..8].copy_from_slice(&eight.map(u32::from));
            let whole = (u64::from_le_bytes(*eight) & TOP_BITS).trailing_zeros() as usize / 8;
            (rest, done) = (&rest[whole..], done + whole);
        }
        out[done] = read(&mut rest)?;
        done += 1;
    }
    *bytes = rest;
    Ok(())
}

/// Takes `count` numbers off the front of `bytes` without reading them.
#[inline]
pub fn skip(bytes: &mut &[u8], mut count: u64) -> Result<()> {
    // Each remaining number has at least one byte, so `count` bytes can be taken. Each of them that has its
    // top bit set ends no number, and so leaves one more number to skip.
    while count > 0 {
        let taken = usize::try_from(count).ok().and_then(|count| bytes.split_off(..count));
        let (words, tail) = taken.ok_or_else(|| malformed("a number is cut short"))?.as_chunks();
        let tops = |word: &[u8; 8]| (u64::from_le_bytes(*word) & TOP_BITS) >> 7;
        let in_words =
            words.iter().map(|word| tops(word).wrapping_mul(0x0101_0101_0101_0101) >> 56);
        count = in_words.sum::<u64>() + tail.iter().map(|&byte| u64::from(byte >> 7)).sum::<u64>();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_read_back_whatever_follows() {
        let numbers =
            Vec::from_iter((0..32).flat_map(|bit| [(1 << bit) - 1, 1 << bit, u32::MAX >> bit]));
        for (&first, &second) in numbers.iter().flat_map(|a| numbers.iter().map(move |b| (a, b))) {
            let mut bytes = vec![];
            write_all(&mut bytes, &[first, second]);
            let mut rest = &bytes[..];
            assert_eq!([(); 2].map(|()| read(&mut rest).unwrap()), [first, second]);
            assert!(rest.is_empty());
        }
        for broken in [&[][..], &[0x80], &[0x80, 0x80], &[0xff, 0xff, 0xff, 0xff, 0x10], &[0x80; 6]]
        {
            assert!(read(&mut &*broken).is_err());
        }
    }

    #[test]
    fn any_count_of_numbers_is_read_at_once_wherever_the_long_ones_are() {
        for (long, every) in
            [128, 20_000, u32::MAX].into_iter().flat_map(|n| [n; 20]).zip((1..=20).cycle())
        {
            let numbers = Vec::from_iter((1..=40).map(|n| if n % every == 0 { long } else { n }));
            let mut bytes = vec![];
            write_all(&mut bytes, &numbers);
            for count in 0..=40 {
                let (mut rest, mut out) = (&bytes[..], vec![]);
                read_all(&mut rest, count, &mut out).unwrap();
                assert_eq!(out.len() as u64, count);
                read_all(&mut rest, 40 - count, &mut out).unwrap();
                assert_eq!((&out, rest), (&numbers, &[][..]));
            }
            for count in [41, u64::MAX] {
                assert!(read_all(&mut &bytes[..], count, &mut vec![]).is_err());
            }
        }
    }
}
