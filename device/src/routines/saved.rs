//! Machine code as bytes that leave the process.
//!
//! A record is a checksum, the routine's digest, the length of its code and the code. The checksum is keyed with the
//! build, so a record that is cut short, corrupt or foreign is not read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::key::{Digest, digest};

/// The code of routines.
pub type Saved = BTreeMap<Digest, Arc<[u8]>>;

/// The bytes of the record for `code`.
pub fn record_size(code: &[u8]) -> usize {
    2 * size_of::<Digest>() + size_of::<u64>() + code.len()
}

/// The record of one routine.
pub fn record(name: &Digest, code: &[u8]) -> Vec<u8> {
    let body = [name, &(code.len() as u64).to_le_bytes()[..], code].concat();
    [&digest(&body), &body[..]].concat()
}

/// The records in `bytes`, up to the first that is not sound.
pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = (Digest, Arc<[u8]>)> {
    std::iter::from_fn(move || {
        let (checksum, body) = bytes.split_first_chunk::<32>()?;
        let (name, rest) = body.split_first_chunk::<32>()?;
        let (length, rest) = rest.split_first_chunk::<8>()?;
        let (code, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        (digest(&body[..body.len() - rest.len()]) == *checksum).then(|| {
            bytes = rest;
            (*name, code.into())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_unchanged_records_are_read() {
        let (first, second) = (record(&[1; 32], b"first"), record(&[2; 32], b"second"));
        assert_eq!(first.len(), record_size(b"first"));
        let bytes = [&first[..], &second].concat();
        let codes = |bytes: &[u8]| {
            records(bytes)
                .map(|(name, code)| (name[0], code.to_vec()))
                .collect::<Vec<_>>()
        };
        assert_eq!(codes(&bytes), [(1, b"first".to_vec()), (2, b"second".to_vec())]);
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 0x80;
            let sound = usize::from(index >= first.len());
            assert_eq!((codes(&changed).len(), codes(&bytes[..index]).len()), (sound, sound));
        }
    }
}
