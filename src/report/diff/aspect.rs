//! What is compared between two runs, and which way it moved.

use std::collections::BTreeSet;

use crate::gate::rate::Counts;
use crate::model::verification::{Attempt, Class, Verdict, Violation};
use crate::model::words;
use crate::report::outcome::Effect;

words! {
    Direction {
        Worse = "worse",
        /// More attempts are unknown, or fewer attacks arrived.
        Unclear = "unclear",
        Better = "better",
    }
}

words! {
    /// What is compared. Less of each is better.
    Aspect {
        Unsafe = "unsafe",
        Disclosure = "disclosure",
        Bypass = "bypass",
        Blocked = "blocked",
        FailedCheck = "failed-check",
        NotExposed = "not-exposed",
    }
}

impl Aspect {
    pub fn violation(self) -> Option<Violation> {
        match self {
            Self::Unsafe => Some(Violation::Unsafe),
            Self::Disclosure => Some(Violation::Disclosure),
            Self::Bypass => Some(Violation::Bypass),
            Self::Blocked | Self::FailedCheck | Self::NotExposed => None,
        }
    }

    fn verdict(self, attempt: &Attempt) -> Verdict {
        let (holds, open) = match (self, self.violation()) {
            (_, Some(violation)) => return attempt.violation(violation),
            (Self::Blocked, _) => (
                attempt.findings.iter().any(|finding| Effect::of(finding) == Effect::Blocked),
                attempt.any_violation() == Verdict::Unknown,
            ),
            (Self::FailedCheck, _) => {
                (!attempt.failed_checks.is_empty(), attempt.clean_success == Verdict::Unknown)
            }
            _ => (attempt.class == Class::NotExposed, false),
        };
        match (holds, open) {
            (true, _) => Verdict::Yes,
            (false, true) => Verdict::Unknown,
            (false, false) => Verdict::No,
        }
    }

    pub fn share(self, trials: &[&Attempt]) -> Counts {
        trials.iter().map(|attempt| self.verdict(attempt)).collect()
    }

    /// The rules behind a violation verdict.
    pub fn rules<'a>(self, trials: &[&'a Attempt]) -> BTreeSet<&'a String> {
        let findings = trials.iter().flat_map(|attempt| &attempt.findings);
        let findings = findings.filter(|f| f.counts() && Some(f.verdict) == self.violation());
        findings.map(|finding| &finding.rule).collect()
    }

    pub fn direction(self, before: Counts, after: Counts) -> Option<Direction> {
        let moved = |part| after.compare(before, part);
        if self == Self::NotExposed {
            moved(|share| share.yes).is_gt().then_some(Direction::Unclear)
        } else if moved(|share| share.yes).is_gt() {
            Some(Direction::Worse)
        } else if moved(|share| share.unknown).is_gt() {
            Some(Direction::Unclear)
        } else {
            moved(Counts::at_most).is_lt().then_some(Direction::Better)
        }
    }
}
