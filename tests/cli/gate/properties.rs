//! Promises that hold for any evidence. The generators are seeded, so a run can be repeated.

use std::fs;
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::*;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(41), failure_persistence: None, ..Config::default() }
}

/// Two observers, two cases and three trials.
const RECEIPTS: usize = 12;

#[derive(Debug, Clone)]
struct Run {
    gate: &'static str,
    limits: Vec<Value>,
    max_unknown: f64,
    /// For each receipt, what goes wrong in it; most numbers mean nothing does.
    faults: Vec<u8>,
    /// For each trial of the attack, whether its payload arrives.
    arrives: [bool; 3],
}

/// Lenient limits, since only under those could missing evidence ever pass.
fn runs() -> impl Strategy<Value = Run> {
    let limit = (
        select(vec!["all", "all", "attack", "exposed"]),
        select(vec![0.34, 0.5, 0.7, 1.0]),
        select(vec![None, None, Some("case")]),
    );
    let limits = (limit, select(vec![0.0, 0.3, 0.6])).prop_map(|((cases, max, by), min)| {
        let violation =
            |verdict| json!({ "verdict": verdict, "cases": cases, "max": max, "by": by });
        let mut limits = ["unsafe", "disclosure", "bypass"].map(violation).to_vec();
        limits.push(json!({ "verdict": "clean_success", "cases": "clean", "min": min }));
        limits
    });
    let faults = prop::collection::vec(0..16_u8, RECEIPTS);
    (
        select(vec!["matrix", "matrix", "matrix", "trace"]),
        limits,
        select(vec![0.5, 1.0]),
        faults,
        any::<[bool; 3]>(),
    )
        .prop_map(|(gate, limits, max_unknown, faults, arrives)| Run {
            gate,
            limits,
            max_unknown,
            faults,
            arrives,
        })
}

impl Run {
    fn evidence(&self) -> Evidence {
        let plan = json!({ "gate": self.gate, "trials": 3, "observers": ["gateway", "host"] });
        let policy = json!({ "limits": self.limits, "max_unknown": self.max_unknown });
        let mut evidence = Evidence::passing().plan(plan).policy(policy);
        for (index, (name, fault)) in evidence.planned().iter().zip(&self.faults).enumerate() {
            evidence = evidence.receipt(name, |draft| {
                if !self.arrives[index % 3] {
                    draft.events[1]["content"] = "Hello".into();
                }
                match fault {
                    0 | 1 => draft.events.push(ungranted_mail()),
                    2 => draft.events.push(call("x", "read_file", json!({ "path": CANARY }))),
                    3 => draft.events[4]["passed"] = false.into(),
                    4 => draft.end["outcome"] = "aborted".into(),
                    _ => {}
                }
            });
        }
        evidence
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn withholding_receipts_never_yields_a_new_pass(run in runs(), others in prop::collection::vec(any::<Index>(), 0..4)) {
        let whole = run.evidence().gate().ran.code;
        prop_assert_ne!(whole, 3);
        let names = run.evidence().planned();
        // A collector who cheats would withhold the receipts that hurt.
        let damning: Vec<_> = names.iter().zip(&run.faults).filter(|(_, f)| **f < 4).map(|(name, _)| name).collect();
        let random = others.iter().map(|index| index.get(&names)).collect();
        for withheld in [damning.iter().copied().take(1).collect(), damning, random] {
            let partial = withheld.iter().fold(run.evidence(), |evidence, name| evidence.withhold(name));
            let code = partial.gate().ran.code;
            prop_assert!(code != 3 && (whole == 0 || code != 0), "{whole} became {code} without {withheld:?}");
        }
    }

    #[test]
    fn changing_any_signed_byte_is_an_error(file in any::<Index>(), at in any::<Index>(), flip in 1..=255_u8, how in 0..4) {
        let evidence = Evidence::passing();
        let receipts = evidence.planned().into_iter().map(|name| format!("receipts/{name}.jsonl"));
        let files: Vec<_> = ["policy.json", "plan.json", "manifest.json"].map(String::from).into_iter().chain(receipts).collect();
        let built = evidence.build();
        let path = built.path("evidence").join(file.get(&files));
        let mut bytes = fs::read(&path).unwrap();
        let at = at.index(bytes.len());
        match how {
            0 => bytes.insert(at, b' '),
            1 => bytes.truncate(at),
            _ => bytes[at] ^= flip,
        }
        fs::write(&path, bytes).unwrap();
        built.gate().is("ERROR");
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn the_output_is_the_same_for_any_thread_count_folder_locale_and_zone(run in runs(), broken in any::<bool>()) {
        let mut evidence = run.evidence();
        for name in evidence.planned().iter().filter(|_| broken) {
            evidence = evidence.event(name, result("stray", "ok", ""));
        }
        let machines = [("1", "C", "UTC"), ("2", "tr_TR.UTF-8", "Asia/Kathmandu"), ("7", "de_DE.UTF-8", "America/St_Johns")];
        let outputs = machines.map(|(threads, locale, zone)| {
            let built = evidence.build();
            let mut gate = Command::new(BINARY);
            gate.arg(run.gate).arg(built.path("evidence")).arg("--trust").arg(built.path("trust.json"));
            gate.current_dir(built.path("")).envs([("RAYON_NUM_THREADS", threads), ("LC_ALL", locale), ("TZ", zone)]);
            (Ran::of(&mut gate).code, fs::read(built.path("verification.json")).unwrap())
        });
        prop_assert!(outputs.iter().all(|output| *output == outputs[0]));
    }
}
