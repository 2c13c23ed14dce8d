//! Under `cargo fuzz`, the fuzz target. Otherwise, a program that replays the inputs that it is given as files.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(swiftlet_fuzz::exercise(bytes)));

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, room: usize, seed: u32| {
    match swiftlet_fuzz::mutate(&bytes[..size], seed).filter(|changed| changed.len() <= room) {
        Some(changed) => {
            bytes[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, room),
    }
});

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    for file in std::env::args_os().skip(1) {
        println!("{file:?}: {:?}", swiftlet_fuzz::exercise(&std::fs::read(&file)?));
    }
    Ok(())
}
