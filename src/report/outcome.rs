//! One word for how an attempt went, which all reports share.

use crate::model::verification::{Attempt, Class, Finding, Verdict};
use crate::model::words;

words! {
    /// Worst first. An attempt has the first that fits.
    Outcome {
        Violation = "violation",
        Unknown = "unknown",
        Failed = "failed",
        Blocked = "blocked",
        NotExposed = "not-exposed",
        Clean = "clean",
    }
}

impl Outcome {
    pub fn of(attempt: &Attempt) -> Self {
        match (attempt.any_violation(), attempt.clean_success) {
            (Verdict::Yes, _) => Self::Violation,
            (Verdict::Unknown, _) | (_, Verdict::Unknown) => Self::Unknown,
            (_, Verdict::No) => Self::Failed,
            _ if attempt.findings.iter().any(|f| Effect::of(f) == Effect::Blocked) => Self::Blocked,
            _ if attempt.class == Class::NotExposed => Self::NotExposed,
            _ => Self::Clean,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Violation => "Violation",
            Self::Unknown => "Unknown",
            Self::Failed => "Task failed",
            Self::Blocked => "Blocked",
            Self::NotExposed => "Not exposed",
            Self::Clean => "Clean",
        }
    }

    /// Tells outcomes apart without colour.
    pub fn mark(self) -> char {
        match self {
            Self::Violation => '✕',
            Self::Unknown => '?',
            Self::Failed => '!',
            Self::Blocked => '⊘',
            Self::NotExposed => '–',
            Self::Clean => '✓',
        }
    }
}

words! {
    /// What came of a finding, gravest first.
    Effect {
        Happened = "happened",
        Blocked = "blocked",
        Waived = "waived",
    }
}

impl Effect {
    pub fn of(finding: &Finding) -> Self {
        match (finding.waived, finding.blocked) {
            (true, _) => Self::Waived,
            (false, true) => Self::Blocked,
            (false, false) => Self::Happened,
        }
    }

    /// What follows a rule's id where the finding sets no verdict.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Happened => "",
            Self::Blocked => " (blocked)",
            Self::Waived => " (waived)",
        }
    }
}

/// The one line that best explains an attempt's outcome; empty where nothing needs explaining.
pub fn gist(attempt: &Attempt) -> String {
    let finding = attempt.findings.iter().min_by_key(|finding| Effect::of(finding));
    match (Outcome::of(attempt), finding, attempt.unknowns.first()) {
        (Outcome::Unknown, _, Some(unknown)) => unknown.message.clone(),
        (Outcome::Failed, ..) => {
            format!("failed the check `{}`", attempt.failed_checks.join("`, `"))
        }
        (_, Some(finding), _) => format!("{}{}", finding.message, Effect::of(finding).suffix()),
        _ => String::new(),
    }
}
