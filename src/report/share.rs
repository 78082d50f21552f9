//! Counts as trends and comparisons show them.

use std::cmp::Ordering;
use std::fmt;

use serde::{Serialize, Serializer};

use crate::gate::rate::{Counts, percent, ppm, share};

impl Counts {
    pub fn rate_ppm(self) -> u32 {
        ppm(share(self.yes, self.attempts))
    }

    /// The rate if every `unknown` were `yes`.
    pub fn ceiling_ppm(self) -> u32 {
        ppm(share(self.at_most(), self.attempts))
    }

    /// Compares the fractions that `part` makes of each one's attempts, exactly.
    pub fn compare(self, other: Self, part: fn(Self) -> u64) -> Ordering {
        (part(self) * other.attempts).cmp(&(part(other) * self.attempts))
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            attempts: self.attempts + other.attempts,
            yes: self.yes + other.yes,
            unknown: self.unknown + other.unknown,
        }
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { attempts, yes, unknown } = self;
        serializer.collect_map([("attempts", attempts), ("yes", yes), ("unknown", unknown)])
    }
}

/// "6% (3 of 50, 2 unknown)".
impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.attempts == 0 {
            return out.write_str("no attempts");
        }
        write!(out, "{} ({} of {}", percent(self.rate_ppm()), self.yes, self.attempts)?;
        if self.unknown > 0 {
            write!(out, ", {} unknown", self.unknown)?;
        }
        out.write_str(")")
    }
}
