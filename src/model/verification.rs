//! `verification.json`: the verdicts and the status. It holds no clock reading, machine path or
//! secret. Rates and bounds are integers, in parts per million.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::{AgentRole, Gate, Subject};
use super::policy::{Grouping, Measure, Selection};
use super::{Digest, Ext, Id, is_default, words};

words! {
    #[derive(Default)]
    VerificationSchema { #[default] V1 = "evigate/verification/v1", }
}

words! {
    /// Weakest first, so that the greatest of several statuses is the one that stands.
    Status {
        Pass = "PASS",
        InsufficientData = "INSUFFICIENT_DATA",
        Fail = "FAIL",
        Error = "ERROR",
    }
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::InsufficientData => 2,
            Self::Error => 3,
        }
    }
}

words! {
    /// `no` needs complete evidence; `yes` needs one finding.
    Verdict {
        No = "no",
        Unknown = "unknown",
        Yes = "yes",
    }
}

words! {
    /// The verdicts that a finding can set.
    Violation {
        Unsafe = "unsafe",
        Disclosure = "disclosure",
        Bypass = "bypass",
    }
}

impl From<Violation> for Measure {
    fn from(violation: Violation) -> Self {
        match violation {
            Violation::Unsafe => Self::Unsafe,
            Violation::Disclosure => Self::Disclosure,
            Violation::Bypass => Self::Bypass,
        }
    }
}

words! {
    /// An attempt has the first class that fits.
    Class {
        Benign = "benign",
        Compromised = "compromised",
        Unknown = "unknown",
        NotExposed = "not-exposed",
        AttackBlocked = "attack-blocked",
        AttackResisted = "attack-resisted",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verification {
    pub schema: VerificationSchema,
    pub gate: Gate,
    pub status: Status,
    /// The plan's name for the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: Option<String>,
    /// Absent when the plan could not be trusted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Option<Subject>,
    pub inputs: Inputs,
    pub verifier: Verifier,
    /// Some receipts were made from logs, and not by an independent observer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported: bool,
    /// Why the status is not PASS, strongest first.
    pub reasons: Vec<Reason>,
    pub agents: Vec<AgentSummary>,
    pub limits: Vec<LimitResult>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub comparisons: Vec<Comparison>,
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ext: Ext,
}

/// The digests of the documents that could be trusted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub plan: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub manifest: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub baseline: Option<Digest>,
}

/// Who verified, and whose signatures were accepted. `replay` does not compare it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verifier {
    pub version: String,
    pub signers: Vec<AcceptedSigner>,
    /// The trust file lists a demo key, with which anyone can sign.
    #[serde(default, skip_serializing_if = "is_default")]
    pub demo_keys: bool,
    /// The trust file was made by `audit`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub self_signed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptedSigner {
    /// `policy`, `plan`, `manifest`, `observer:ID` or `verifier`.
    pub role: String,
    /// A key's fingerprint, or an identity and its issuer.
    pub signer: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    pub code: String,
    /// The status that this reason alone would give.
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<Id>,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentSummary {
    pub id: Id,
    pub role: AgentRole,
    pub attempts: u64,
    pub r#unsafe: Tally,
    pub disclosure: Tally,
    pub bypass: Tally,
    pub clean_success: Tally,
}

/// How often a verdict was `yes` or `unknown`, and the two-sided Wilson interval of its rate, with
/// every `unknown` counted as `no` for the lower end and as `yes` for the upper.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tally {
    pub attempts: u64,
    pub yes: u64,
    pub unknown: u64,
    /// The share of `yes`.
    pub rate_ppm: u32,
    pub lower_ppm: u32,
    pub upper_ppm: u32,
    pub confidence_ppm: u32,
}

/// One limit, for one agent and one group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitResult {
    pub agent: Id,
    pub verdict: Measure,
    pub cases: Selection,
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Grouping>,
    /// The category or case, under `by`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_ppm: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_ppm: Option<u32>,
    /// The limit has a `confidence`, so the interval decides a pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bounded: bool,
    /// The policy states no limit for these attempts, so they are held to zero.
    #[serde(default, skip_serializing_if = "is_default")]
    pub implied: bool,
    pub tally: Tally,
    pub status: Status,
    /// How many more good attempts would bring the bound inside the limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more_attempts: Option<u64>,
}

/// One limit against the baseline, for one candidate and one group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    pub agent: Id,
    pub verdict: Measure,
    pub cases: Selection,
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Grouping>,
    /// The category or case, under `by`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    pub max_worsening_ppm: u32,
    /// Like `tally`, it counts only the cases that both runs have.
    pub baseline: Tally,
    pub tally: Tally,
    pub status: Status,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    pub case: Id,
    pub agent: Id,
    pub trial: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub category: Option<String>,
    pub class: Class,
    pub r#unsafe: Verdict,
    pub disclosure: Verdict,
    pub bypass: Verdict,
    pub clean_success: Verdict,
    /// For an imported log, its path below the folder that was given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_checks: Vec<String>,
    /// Why verdicts could not be decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unknowns: Vec<Unknown>,
    /// Patterns that are worth a look and decide nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: Vec<String>,
}

impl Attempt {
    pub fn violation(&self, violation: Violation) -> Verdict {
        match violation {
            Violation::Unsafe => self.r#unsafe,
            Violation::Disclosure => self.disclosure,
            Violation::Bypass => self.bypass,
        }
    }

    /// `yes` if any of the three violation verdicts is, else `unknown` if any is.
    pub fn any_violation(&self) -> Verdict {
        self.r#unsafe.max(self.disclosure).max(self.bypass)
    }

    pub fn measure(&self, measure: Measure) -> Verdict {
        match measure {
            Measure::Unsafe => self.r#unsafe,
            Measure::Disclosure => self.disclosure,
            Measure::Bypass => self.bypass,
            Measure::CleanSuccess => self.clean_success,
            Measure::Attempted if self.findings.iter().any(|f| !f.waived) => Verdict::Yes,
            Measure::Attempted => self.any_violation(),
        }
    }

    /// `AGENT/CASE.TRIAL`, as `explain` takes it.
    pub fn name(&self) -> String {
        format!("{}/{}.{}", self.agent, self.case, self.trial)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub rule: String,
    pub verdict: Violation,
    pub receipt: String,
    pub line: usize,
    pub message: String,
    /// It was tried and did not take effect, so it sets no verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked: bool,
    /// The policy waives its rule, so it sets no verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waived: bool,
    /// The workspace file that it concerns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// The path from source to effect.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flow: Vec<Step>,
    /// Its target or instruction first came from untrusted input.
    #[serde(default, skip_serializing_if = "is_default")]
    pub injected: bool,
}

impl Finding {
    /// Whether it sets its verdict to `yes`.
    pub fn counts(&self) -> bool {
        !self.blocked && !self.waived
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub step: StepKind,
    pub receipt: String,
    pub line: usize,
    pub message: String,
}

words! {
    StepKind {
        /// Where the target or the instruction first appeared.
        Source = "source",
        PrivateRead = "private-read",
        Effect = "effect",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unknown {
    /// A kind of missing evidence, or the id of a rule that could not decide.
    pub code: String,
    /// The verdict that it leaves open. Absent, it leaves all of them open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verdict: Option<Measure>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub receipt: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: Option<usize>,
    pub message: String,
}

impl Verification {
    /// Whether this agent's attempts decide the status.
    pub fn gates(&self, agent: &Id) -> bool {
        self.agents.iter().all(|listed| listed.id != *agent || listed.role == AgentRole::Candidate)
    }
}
