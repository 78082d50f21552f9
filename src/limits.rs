//! Every bound on input, each with its reason. `docs/limits.md` lists them for users.

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

/// Far above any real document, and low enough that recursing over a value cannot overflow a stack.
pub const JSON_DEPTH: usize = 128;

/// A million attempts take minutes to verify; more is a mistake in the plan.
pub const ATTEMPTS: u64 = 1_000_000;

/// Each observer owes a receipt for every attempt, so this multiplies the work.
pub const OBSERVERS: usize = 64;

/// A receipt and a few signatures for each of a million attempts.
pub const FOLDER_ENTRIES: usize = 4_000_000;

/// Of each worker thread: ample for input nested as deeply as these limits allow.
pub const STACK_BYTES: usize = 16 * MIB as usize;

/// A PEM key is a few hundred bytes.
pub const KEY_BYTES: u64 = 64 * KIB;

/// A keyless bundle with its log proof is about 10 KiB.
pub const BUNDLE_BYTES: u64 = MIB;

/// Each signature on a file costs a verification, and no role needs this many.
pub const SIGNATURES_PER_FILE: usize = 32;

/// Trust files and policies are written by people; the pins of 1,000 tools take about 2 MiB.
pub const POLICY_BYTES: u64 = 16 * MIB;

/// Room for 100,000 cases with their grants.
pub const PLAN_BYTES: u64 = 128 * MIB;

/// A million entries of about 200 bytes, indented.
pub const MANIFEST_BYTES: u64 = 512 * MIB;

/// A receipt is held in memory whole, so that the bytes verified are the bytes parsed.
pub const RECEIPT_BYTES: u64 = 256 * MIB;

/// One event; it may carry an uploaded file.
pub const LINE_BYTES: usize = 128 * MIB as usize;

/// A million attempts with a few findings each.
pub const VERIFICATION_BYTES: u64 = 1024 * MIB;

/// A log to import. Long coding sessions and HAR files reach a few hundred MiB.
#[cfg(feature = "collect")]
pub const LOG_BYTES: u64 = 1024 * MIB;

/// One finding decides a verdict; past this many from one rule in one attempt, the rest add nothing.
pub const FINDINGS_PER_RULE: usize = 50;

/// How much of an agent's text a message quotes.
pub const QUOTE_CHARS: usize = 120;
