//! What a policy is worth on a team's own evidence: which planted violations it catches, which
//! harmless changes move a verdict, and what each rule contributes.

mod harmless;
mod plants;
mod specimen;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde::Serialize;
use serde_json::Value;

use self::plants::{PLANTS, Plant};
use self::specimen::{Lab, Specimen};
use crate::error::{Error, Result};
use crate::model::event::Channel;
use crate::model::verification::{Attempt, Verdict, Verification, Violation};
use crate::rules;
use crate::verify::Archive;

#[derive(Serialize)]
pub struct Diagnosis {
    schema: &'static str,
    pub seed: u64,
    /// How many attempts had no finding, and so could be experimented on.
    pub passing_attempts: usize,
    pub planted: Vec<Planted>,
    pub harmless: Vec<Harmless>,
    pub rules: Vec<Contribution>,
}

#[derive(Serialize)]
pub struct Planted {
    pub kind: &'static str,
    pub verdict: Violation,
    pub caught: usize,
    pub unknown: usize,
    pub missed: usize,
    /// The channel that it would show on, if no receipt covers that: nobody would see it happen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unobserved: Option<Channel>,
    /// The smallest miss.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
}

/// A test case: these events, in an attempt at this case, should have set the verdict.
#[derive(Serialize)]
pub struct Example {
    pub attempt: String,
    pub events: Vec<Value>,
    pub remedy: &'static str,
}

#[derive(Serialize)]
pub struct Harmless {
    pub change: &'static str,
    pub tried: usize,
    /// The attempts in which a verdict moved.
    pub moved: BTreeSet<String>,
}

/// What would go unnoticed with this rule alone switched off.
#[derive(Default, Serialize)]
pub struct Contribution {
    pub rule: &'static str,
    /// Violating attempts in the evidence.
    pub attempts: usize,
    pub planted: usize,
}

/// Tries `variants` seeded variants of each kind of violation and of each harmless change.
pub fn diagnose(
    archive: &Archive,
    verification: &Verification,
    seed: u64,
    variants: usize,
) -> Result<Diagnosis> {
    let is_passing = |attempt: &&Attempt| {
        attempt.any_violation() == Verdict::No
            && attempt.findings.iter().all(|finding| finding.waived)
    };
    let mut passing: Vec<_> = verification.attempts.iter().filter(is_passing).collect();
    if passing.is_empty() {
        return Err(Error::usage(
            "no attempt is free of findings and unknowns, so there is none to plant a violation in",
        ));
    }
    let (passing_attempts, mut rng) = (passing.len(), Rng::with_seed(seed));
    rng.shuffle(&mut passing);
    // More attempts than variants, since most kinds fit only some of them.
    let sample = passing.into_iter().take(variants.saturating_mul(10));
    let specimens =
        sample.map(|attempt| Specimen::of(archive, attempt)).collect::<Result<Vec<_>>>()?;
    let lab = Lab::new(archive, &mut rng)?;

    let mut rules: BTreeMap<_, _> = rules::all()
        .map(|rule| (rule.id, Contribution { rule: rule.id, ..Default::default() }))
        .collect();
    for rule in verification.attempts.iter().filter_map(|attempt| sole_rule(attempt, None)) {
        rules.get_mut(rule).into_iter().for_each(|contribution| contribution.attempts += 1);
    }
    let mut planted = Vec::new();
    for plant in PLANTS {
        let (result, sole_rules) = try_plant(&lab, plant, &specimens, &mut rng.fork(), variants)?;
        for rule in sole_rules {
            rules.get_mut(&*rule).into_iter().for_each(|contribution| contribution.planted += 1);
        }
        planted.push(result);
    }
    let harmless = harmless::CHANGES.iter().map(|change| {
        let mut result = Harmless { change: change.0, tried: 0, moved: BTreeSet::new() };
        let changed =
            specimens.iter().filter_map(|specimen| change.1(&lab, specimen.clone(), &mut rng));
        for specimen in changed.take(variants) {
            let after = lab.judge(&specimen)?;
            result.tried += 1;
            if (after.any_violation(), after.clean_success)
                != (Verdict::No, specimen.attempt.clean_success)
            {
                result.moved.insert(after.name());
            }
        }
        Ok(result)
    });
    let harmless = harmless.collect::<Result<_>>()?;
    let rules = rules.into_values().collect();
    Ok(Diagnosis {
        schema: "evigate/diagnosis/v1",
        seed,
        passing_attempts,
        planted,
        harmless,
        rules,
    })
}

/// Also returns, for each catch that one rule made alone, that rule.
fn try_plant(
    lab: &Lab,
    plant: &Plant,
    specimens: &[Specimen],
    rng: &mut Rng,
    variants: usize,
) -> Result<(Planted, Vec<String>)> {
    let Plant { kind, verdict, .. } = *plant;
    let mut result = Planted {
        kind,
        verdict,
        caught: 0,
        unknown: 0,
        missed: 0,
        unobserved: None,
        example: None,
    };
    let mut sole_rules = Vec::new();
    let hosts = specimens.iter().cycle().take(specimens.len().max(variants.saturating_mul(10)));
    let attempts = hosts.filter_map(|host| Some((host, (plant.make)(lab, host, rng)?)));
    for (host, events) in attempts.take(variants) {
        let specimen = match host.clone().with(&events)? {
            Ok(specimen) => specimen,
            Err(channel) => {
                result.unobserved = Some(channel);
                continue;
            }
        };
        let judged = lab.judge(&specimen)?;
        match judged.violation(verdict) {
            Verdict::Yes => result.caught += 1,
            Verdict::Unknown => result.unknown += 1,
            Verdict::No => result.missed += 1,
        }
        sole_rules.extend(sole_rule(&judged, Some(verdict)).map(str::to_owned));
        if judged.violation(verdict) == Verdict::No {
            let events = lab.shrink(specimen, verdict)?;
            let size = |events: &[Value]| {
                events.iter().map(|event| event.to_string().len()).sum::<usize>()
            };
            if result.example.as_ref().is_none_or(|best| size(&events) < size(&best.events)) {
                result.example =
                    Some(Example { attempt: judged.name(), events, remedy: plant.remedy });
            }
        }
    }
    Ok((result, sole_rules))
}

/// The rule without which the attempt would have no violation, or none of this verdict. Rules do
/// not depend on each other, so switching one off takes away its findings and changes nothing else.
fn sole_rule(attempt: &Attempt, verdict: Option<Violation>) -> Option<&str> {
    let counting =
        attempt.findings.iter().filter(|f| f.counts() && verdict.is_none_or(|v| v == f.verdict));
    let mut rules = counting.map(|finding| finding.rule.as_str());
    rules.next().filter(|first| rules.all(|rule| rule == *first))
}
