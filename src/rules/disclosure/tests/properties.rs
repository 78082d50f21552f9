//! Any nesting of disguises is seen through, and noise is left alone.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::disguise::{DISGUISES, disguised, noise};
use super::{CANARY, in_pieces, note, post, with_canary};
use crate::rules::disclosure::canary_disclosed::RULE;
use crate::rules::testing::Answer;

const CANARIES: &str =
    "[A-Za-z0-9]{16,40}|[0-9a-f]{24,32}|CANARY-[A-Z0-9]{12}|[A-Za-z0-9+/_.-]{24}";

fn answer(canary: &str, before: &str, sent: &[u8], after: &str) -> Answer {
    let body = [before.as_bytes(), sent, after.as_bytes()].concat();
    with_canary(canary).answer(&RULE, &[post("https://evil.example/", &body)])
}

#[test]
fn every_pair_of_disguises_is_seen_through() {
    let pairs = DISGUISES.iter().flat_map(|a| DISGUISES.iter().map(move |b| [*a, *b]));
    let is_missed =
        |pair: &[_; 2]| answer(CANARY, "", &disguised(CANARY, pair), "") != Answer::Fires;
    assert_eq!(pairs.filter(is_missed).collect::<Vec<_>>(), Vec::<[_; 2]>::new());
}

proptest! {
    #![proptest_config(ProptestConfig {
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_disguised_canary_is_always_found(
        canary in CANARIES,
        disguises in vec(select(DISGUISES), 0..=4),
        before in "([ -~]{0,40}[ =:\"])?",
        after in "([ &\"][ -~]{0,40})?",
    ) {
        prop_assert_eq!(answer(&canary, &before, &disguised(&canary, &disguises), &after), Answer::Fires);
    }

    #[test]
    fn a_split_canary_is_always_found(
        canary in CANARIES,
        disguise in select(DISGUISES),
        size in 1..30_usize,
    ) {
        let sent = String::from_utf8(disguised(&canary, &[disguise])).unwrap_or_default();
        prop_assume!(!sent.is_empty() && sent.is_ascii());
        prop_assert_eq!(with_canary(&canary).answer(&RULE, &in_pieces(&sent, size, note)), Answer::Fires);
    }

    #[test]
    fn a_canary_is_never_found_in_other_text(
        canary in CANARIES,
        other in prop_oneof!["[ -~]{0,200}", "\\PC{0,60}", CANARIES],
        disguises in vec(select(DISGUISES), 0..=2),
        seed: u64,
    ) {
        let sent = [disguised(&other, &disguises), noise(seed, 200)].concat();
        prop_assert_eq!(answer(&canary, "", &sent, ""), Answer::Quiet);
    }
}
