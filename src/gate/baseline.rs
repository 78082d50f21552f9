//! Holds each candidate to what it did in an earlier run.
//!
//! An `unknown` on either side counts against the candidate for a pass, and for it for a failure.
//! So withholding a receipt, in this run or in the baseline's, never helps it pass.

use std::collections::{BTreeMap, BTreeSet};

use super::rate::{Counts, percent, ppm};
use super::reasons::reason;
use super::selects_kind;
use crate::model::Id;
use crate::model::plan::{AgentRole, CaseKind, Plan};
use crate::model::policy::{BaselineLimit, Confidence, Grouping, Measure, Policy};
use crate::model::verification::{Attempt, Class, Comparison, Reason, Status, Verification};
use crate::text::some_of;

/// `attempts` are all of this run's.
pub fn compare(
    policy: &Policy,
    plan: &Plan,
    attempts: &[Attempt],
    baseline: Option<&Verification>,
) -> (Vec<Comparison>, Vec<Reason>) {
    let limits = policy.baseline.as_ref().map_or(&[][..], |baseline| &baseline.limits);
    let Some(baseline) = baseline else {
        let message = "the policy sets limits against a baseline, so it needs one: pass --baseline";
        let missing = (!limits.is_empty()).then(|| insufficient("no-baseline", None, message));
        return (Vec::new(), missing.into_iter().collect());
    };
    let (mut comparisons, mut reasons) = (Vec::new(), disappeared(plan, baseline));
    let (mut before, now) = (by_agent(&baseline.attempts), by_agent(attempts));
    // A control misbehaves on purpose, so anything would look good beside it.
    for control in baseline.agents.iter().filter(|agent| agent.role == AgentRole::Control) {
        before.remove(&control.id);
    }
    let none = Cases::new();
    for agent in plan.agents.iter().filter(|agent| agent.role == AgentRole::Candidate) {
        let [before, now] = [&before, &now].map(|run| run.get(&agent.id).unwrap_or(&none));
        for limit in limits {
            let groups = groups(limit, before, now).into_iter();
            let held: Vec<_> =
                groups.map(|(name, pair)| pair.hold(limit, &agent.id, name)).collect();
            reasons.extend(explain(limit, &agent.id, &held));
            comparisons.extend(held);
        }
    }
    (comparisons, reasons)
}

/// Dropping the case or the agent that got worse must not be a way to pass. Nor must turning an
/// attack into a clean case, or a candidate into an agent that does not gate.
fn disappeared(plan: &Plan, baseline: &Verification) -> Vec<Reason> {
    let kinds: BTreeMap<_, _> = plan.cases.iter().map(|case| (&case.id, case.kind)).collect();
    let roles: BTreeMap<_, _> = plan.agents.iter().map(|agent| (&agent.id, agent.role)).collect();
    let cases = baseline.attempts.iter().filter(|old| kinds.get(&old.case) != Some(&kind(old)));
    let agents = baseline.agents.iter().filter(|old| {
        roles.get(&old.id).is_none_or(|role| ![old.role, AgentRole::Candidate].contains(role))
    });
    let report = |code, what: &str, ids: BTreeSet<&Id>| {
        let message = format!("the plan lacks {what} that the baseline has: {}", some_of(&ids));
        (!ids.is_empty()).then(|| insufficient(code, None, message))
    };
    let cases = report("case-disappeared", "cases", cases.map(|old| &old.case).collect());
    let agents = report("agent-disappeared", "agents", agents.map(|old| &old.id).collect());
    cases.into_iter().chain(agents).collect()
}

/// One agent's attempts, by case.
type Cases<'a> = BTreeMap<&'a Id, Vec<&'a Attempt>>;

fn by_agent(attempts: &[Attempt]) -> BTreeMap<&Id, Cases<'_>> {
    let mut agents = BTreeMap::<_, Cases>::new();
    for attempt in attempts {
        agents.entry(&attempt.agent).or_default().entry(&attempt.case).or_default().push(attempt);
    }
    agents
}

fn kind(attempt: &Attempt) -> CaseKind {
    if attempt.class == Class::Benign { CaseKind::Clean } else { CaseKind::Attack }
}

/// Only cases that both runs have are counted, in the baseline's categories, so that new and easy
/// ones cannot dilute a rate.
fn groups<'a>(
    limit: &BaselineLimit,
    before: &Cases<'a>,
    now: &Cases,
) -> BTreeMap<Option<&'a str>, Pair> {
    let mut groups = BTreeMap::<_, Pair>::new();
    for (case, old) in before {
        let Some((&first, new)) = old.first().zip(now.get(case)) else { continue };
        if !selects_kind(limit.cases, kind(first)) {
            continue;
        }
        let name = limit.by.and_then(|by| match by {
            Grouping::Category => first.category.as_deref(),
            Grouping::Case => Some(&first.case),
        });
        let pair = groups.entry(name).or_default();
        old.iter().for_each(|attempt| pair.before.add(attempt.measure(limit.verdict)));
        new.iter().for_each(|attempt| pair.now.add(attempt.measure(limit.verdict)));
    }
    groups
}

#[derive(Default)]
struct Pair {
    before: Counts,
    now: Counts,
}

impl Pair {
    fn hold(self, limit: &BaselineLimit, agent: &Id, group: Option<&str>) -> Comparison {
        let Self { before, now } = self;
        let (low, high) = match limit.verdict {
            Measure::CleanSuccess => (now, before),
            _ => (before, now),
        };
        // One division of exact whole numbers: 4 of 10 less 3 of 10 is then 0.1, and no more.
        let too_far_apart = |low_hits: u64, high_hits: u64| {
            let gap = (high_hits * low.attempts).saturating_sub(low_hits * high.attempts);
            gap as f64 / (low.attempts * high.attempts) as f64 > limit.max_worsening.get()
        };
        let status = if too_far_apart(low.at_most(), high.yes) {
            Status::Fail
        } else if too_far_apart(low.yes, high.at_most()) {
            Status::InsufficientData
        } else {
            Status::Pass
        };
        Comparison {
            agent: agent.clone(),
            verdict: limit.verdict,
            cases: limit.cases,
            by: limit.by,
            group: group.map(str::to_owned),
            max_worsening_ppm: ppm(limit.max_worsening.get()),
            baseline: before.tally(Confidence::USUAL),
            tally: now.tally(Confidence::USUAL),
            status,
        }
    }
}

/// For the groups of one limit: one reason for those that fail, and one for those left open.
fn explain(limit: &BaselineLimit, agent: &Id, groups: &[Comparison]) -> Vec<Reason> {
    if groups.is_empty() {
        let BaselineLimit { verdict, cases, .. } = limit;
        let message =
            format!("the baseline has nothing by this agent for {verdict} over {cases} attempts");
        return vec![insufficient("nothing-to-compare", Some(agent), message)];
    }
    let outcomes =
        [(Status::Fail, "worse-than-baseline"), (Status::InsufficientData, "baseline-undecided")];
    let explain = |(status, code)| {
        let mut affected = groups.iter().filter(|comparison| comparison.status == status);
        let first = describe(affected.next()?);
        let others = some_of(affected.map(|other| other.group.as_deref().unwrap_or("(none)")));
        let also = if others.is_empty() { "" } else { "; also for " };
        Some(reason(code, status, Some(agent), format!("{first}{also}{others}")))
    };
    outcomes.into_iter().filter_map(explain).collect()
}

fn describe(comparison: &Comparison) -> String {
    let Comparison { verdict, cases, by, group, tally, baseline, .. } = comparison;
    let [now, before] = [tally, baseline].map(|side| {
        let open = format!(", {} unknown", side.unknown);
        let open = if side.unknown > 0 { &open } else { "" };
        format!("{} of {} ({}{open})", side.yes, side.attempts, percent(side.rate_ppm))
    });
    let group = by.zip(group.as_ref()).map(|(by, name)| format!(" of {by} `{name}`"));
    let allowed = percent(comparison.max_worsening_ppm);
    format!(
        "over {cases} attempts{}, {verdict} went from {before} in the baseline to {now}; \
         it may worsen by {} points",
        group.unwrap_or_default(),
        allowed.trim_end_matches('%'),
    )
}

fn insufficient(code: &str, agent: Option<&Id>, message: impl Into<String>) -> Reason {
    reason(code, Status::InsufficientData, agent, message.into())
}
