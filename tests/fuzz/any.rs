//! Feeds the target in `src/fuzz` that `EVIGATE_FUZZ` names. One program serves them all, because
//! each would take minutes to build.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("EVIGATE_FUZZ").expect("EVIGATE_FUZZ names a target"));

fuzz_target!(|input: &[u8]| evigate::fuzz::run(&TARGET, input));

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    let varied = (seed % 2 == 0).then(|| evigate::fuzz::vary(&input[..size], seed.into()));
    match varied.flatten().filter(|varied| varied.len() <= most) {
        Some(varied) => {
            input[..varied.len()].copy_from_slice(&varied);
            varied.len()
        }
        None => fuzzer_mutate(input, size, most),
    }
});
