//! Executes a signed plan.

mod claim;

pub use self::claim::Claim;
