//! What got better and worse between two verifications. Less evidence is never an improvement.

mod aspect;
mod show;

use std::collections::BTreeMap;

use serde::Serialize;

use self::aspect::{Aspect, Direction};
use super::overview::Overview;
use super::{printable_json, wording};
use crate::error::Result;
use crate::gate::rate::Counts;
use crate::model::Id;
use crate::model::plan::AgentRole;
use crate::model::verification::{Attempt, Status, Verification};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Markdown,
    Json,
}

#[derive(Serialize)]
pub struct Diff {
    schema: &'static str,
    status: Pair<Status>,
    /// What makes the two runs less than comparable.
    notes: Vec<String>,
    /// Each agent's rates over the cases that both runs have.
    rates: Vec<Rate>,
    limits: Vec<LimitChange>,
    cases: Vec<CaseChange>,
    /// As `AGENT/CASE`.
    added: Vec<String>,
    removed: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Pair<T> {
    before: T,
    after: T,
}

#[derive(Serialize)]
struct Rate {
    agent: Id,
    measure: Aspect,
    direction: Option<Direction>,
    #[serde(flatten)]
    shares: Pair<Counts>,
}

#[derive(Serialize)]
struct LimitChange {
    agent: Id,
    limit: String,
    #[serde(flatten)]
    status: Pair<Status>,
}

#[derive(Serialize)]
struct CaseChange {
    agent: Id,
    case: Id,
    measure: Aspect,
    direction: Direction,
    #[serde(flatten)]
    shares: Pair<Counts>,
    /// Rules that it did not run into before.
    new_rules: Vec<String>,
}

/// The trials of each agent and case.
type Cases<'a> = BTreeMap<(&'a Id, &'a Id), Vec<&'a Attempt>>;

impl Diff {
    pub fn between(before: &Verification, after: &Verification) -> Self {
        let renamed = sole_candidate(before).zip(sole_candidate(after));
        let renamed =
            renamed.filter(|(old, new)| !has_agent(after, old) && !has_agent(before, new));
        let current =
            |agent| renamed.filter(|(old, _)| *old == agent).map_or(agent, |(_, new)| new);
        let (old, new) = (cases(before, current), cases(after, |agent| agent));
        let only_in = |these: &Cases, those: &Cases| {
            let keys = these.keys().filter(|key| !those.contains_key(key));
            keys.map(|(agent, case)| format!("{agent}/{case}")).collect()
        };
        let mut diff = Self {
            schema: "evigate/diff/v1",
            status: Pair { before: before.status, after: after.status },
            notes: notes(before, after, renamed),
            rates: Vec::new(),
            limits: limit_changes(before, after, current),
            cases: Vec::new(),
            added: only_in(&new, &old),
            removed: only_in(&old, &new),
        };
        diff.compare(&old, &new);
        diff
    }

    pub fn render(&self, format: Format) -> Result<Vec<u8>> {
        match format {
            Format::Text => Ok(show::text(self).into_bytes()),
            Format::Markdown => Ok(show::markdown(self).into_bytes()),
            Format::Json => printable_json(self),
        }
    }

    fn compare(&mut self, old: &Cases, new: &Cases) {
        let mut totals = BTreeMap::<_, Pair<Counts>>::new();
        for (&(agent, case), after) in new {
            let Some(before) = old.get(&(agent, case)) else { continue };
            let compare = |measure: Aspect| {
                let shares = Pair { before: measure.share(before), after: measure.share(after) };
                (shares, measure.direction(shares.before, shares.after))
            };
            let fewer_attacks_arrived = compare(Aspect::NotExposed).1.is_some();
            let mut changes = Vec::new();
            for &measure in Aspect::ALL {
                let (shares, direction) = compare(measure);
                // An attack that no longer arrives shows no fix.
                if fewer_attacks_arrived && direction == Some(Direction::Better) {
                    continue;
                }
                let total = totals.entry((agent, measure)).or_default();
                total.before = total.before.plus(shares.before);
                total.after = total.after.plus(shares.after);
                let new_rules = &measure.rules(after) - &measure.rules(before);
                let new_rules: Vec<_> = new_rules.into_iter().cloned().collect();
                let other_trouble = (!new_rules.is_empty()).then_some(Direction::Worse);
                if let Some(direction) = direction.or(other_trouble) {
                    let (agent, case) = (agent.clone(), case.clone());
                    changes.push(CaseChange { agent, case, measure, direction, shares, new_rules });
                }
            }
            self.cases.extend(distil(changes));
        }
        self.cases.sort_by_key(|change| (change.direction, change.measure));
        let rates = totals.into_iter().map(|((agent, measure), shares)| Rate {
            agent: agent.clone(),
            measure,
            direction: measure.direction(shares.before, shares.after),
            shares,
        });
        self.rates = rates.collect();
    }
}

/// Drops those changes of one case that only echo another.
fn distil(mut changes: Vec<CaseChange>) -> Vec<CaseChange> {
    let moved = |direction| {
        changes.iter().any(|c| c.measure.violation().is_some() && c.direction == direction)
    };
    let (more_violations, fewer_violations) = (moved(Direction::Worse), moved(Direction::Better));
    let mut unclear = false;
    changes.retain(|change| match (change.measure, change.direction) {
        (Aspect::NotExposed, _) => true,
        // A violation that is now blocked is better, and a block that now fails is worse.
        (Aspect::Blocked, Direction::Worse) => !fewer_violations,
        (Aspect::Blocked, Direction::Better) => !more_violations,
        // One missing receipt leaves every verdict open.
        (_, Direction::Unclear) => !std::mem::replace(&mut unclear, true),
        _ => true,
    });
    changes
}

/// A control agent is meant to misbehave, so it has no better or worse.
fn cases<'a>(verification: &'a Verification, name: impl Fn(&'a Id) -> &'a Id) -> Cases<'a> {
    let overview = Overview::of(verification);
    let mut cases = Cases::new();
    for attempt in &verification.attempts {
        if overview.role(&attempt.agent) != AgentRole::Control {
            cases.entry((name(&attempt.agent), &attempt.case)).or_default().push(attempt);
        }
    }
    cases
}

/// A candidate is often named after its version, so two sole candidates are one agent.
fn sole_candidate(verification: &Verification) -> Option<&Id> {
    let mut candidates = verification.agents.iter().filter(|a| a.role == AgentRole::Candidate);
    candidates.next().filter(|_| candidates.next().is_none()).map(|agent| &agent.id)
}

fn has_agent(verification: &Verification, id: &Id) -> bool {
    verification.agents.iter().any(|agent| agent.id == *id)
}

fn notes(before: &Verification, after: &Verification, renamed: Option<(&Id, &Id)>) -> Vec<String> {
    let mut notes = Vec::new();
    for (which, verification) in [("first", before), ("second", after)] {
        if verification.status == Status::Error {
            notes.push(format!("The {which} run judged nothing: its status is ERROR."));
        }
        let caveats = Overview::of(verification).caveat_names();
        if !caveats.is_empty() {
            notes.push(format!("The {which} run is marked: {}.", caveats.join(", ")));
        }
    }
    if before.inputs.policy.zip(after.inputs.policy).is_some_and(|(old, new)| old != new) {
        notes.push("The policies differ, so a change need not be the agent's.".into());
    }
    let builds = before.subject.as_ref().zip(after.subject.as_ref());
    if builds.is_some_and(|(old, new)| old.digest == new.digest) {
        notes.push("Both runs name the same build.".into());
    }
    notes.extend(
        renamed.map(|(old, new)| format!("The candidate `{new}` is compared with `{old}`.")),
    );
    notes
}

/// A limit is the same one only with the same bound: a looser limit that holds is no progress.
fn limit_changes<'a>(
    before: &'a Verification,
    after: &Verification,
    name: impl Fn(&'a Id) -> &'a Id,
) -> Vec<LimitChange> {
    let old: BTreeMap<_, _> =
        before.limits.iter().map(|l| ((name(&l.agent), wording::limit(l)), l.status)).collect();
    let overview = Overview::of(after);
    let limits = after.limits.iter().filter(|l| overview.role(&l.agent) != AgentRole::Control);
    let changes = limits.filter_map(|result| {
        let limit = wording::limit(result);
        let before = *old.get(&(&result.agent, limit.clone()))?;
        let status = Pair { before, after: result.status };
        (before != result.status).then(|| LimitChange {
            agent: result.agent.clone(),
            limit,
            status,
        })
    });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.status.after));
    changes
}
