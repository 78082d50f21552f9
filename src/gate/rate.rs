//! Rates and their Wilson intervals. Only `+ - * /` and the square root are used, which IEEE 754
//! defines exactly, so every machine gets the same digits.

use crate::model::policy::Confidence;
use crate::model::verification::{Tally, Verdict};

const MILLION: f64 = 1e6;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub attempts: u64,
    pub yes: u64,
    pub unknown: u64,
}

impl Counts {
    pub fn add(&mut self, verdict: Verdict) {
        self.attempts += 1;
        self.yes += u64::from(verdict == Verdict::Yes);
        self.unknown += u64::from(verdict == Verdict::Unknown);
    }

    /// How many may be `yes`.
    pub fn at_most(self) -> u64 {
        self.yes + self.unknown
    }

    /// Bounds are rounded outwards, so that a shown bound never looks better than the true one.
    pub fn tally(self, confidence: Confidence) -> Tally {
        let Self { attempts, yes, unknown } = self;
        Tally {
            attempts,
            yes,
            unknown,
            rate_ppm: ppm(share(yes, attempts)),
            lower_ppm: (wilson(yes, attempts, confidence).0 * MILLION).floor() as u32,
            upper_ppm: (wilson(self.at_most(), attempts, confidence).1 * MILLION).ceil() as u32,
            confidence_ppm: ppm(confidence.get()),
        }
    }
}

impl FromIterator<Verdict> for Counts {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut counts = Self::default();
        verdicts.into_iter().for_each(|verdict| counts.add(verdict));
        counts
    }
}

/// Division rounds to the nearest double, as reading a decimal does, so 1 of 20 equals `0.05`.
pub fn share(hits: u64, attempts: u64) -> f64 {
    if attempts == 0 { 0.0 } else { hits as f64 / attempts as f64 }
}

pub fn ppm(share: f64) -> u32 {
    (share * MILLION).round() as u32
}

/// "5%", "7.1%"; more digits only where one would show a share as none or all.
pub fn percent(ppm: u32) -> String {
    let digits = if matches!(ppm, 1..1_000 | 999_001..1_000_000) { 4 } else { 1 };
    let number = format!("{:.digits$}", f64::from(ppm) / 1e4);
    format!("{}%", number.trim_end_matches('0').trim_end_matches('.'))
}

/// The two-sided Wilson score interval. Unlike the normal approximation, it has width at 0 of N.
pub fn wilson(hits: u64, attempts: u64, confidence: Confidence) -> (f64, f64) {
    if attempts == 0 {
        return (0.0, 1.0);
    }
    let (k, n, z) = (hits as f64, attempts as f64, confidence.z());
    let centre = k + z * z / 2.0;
    let spread = z * (k * (n - k) / n + z * z / 4.0).sqrt();
    let lower = if hits == 0 { 0.0 } else { (centre - spread) / (n + z * z) };
    let upper = if hits == attempts { 1.0 } else { (centre + spread) / (n + z * z) };
    (lower, upper)
}

/// The least number for which `is_enough` holds, given that it holds for all greater ones.
pub fn fewest(is_enough: impl Fn(u64) -> bool) -> Option<u64> {
    // Nobody runs a trillion trials: a bound that needs more is out of reach.
    let (mut low, mut high) = (0, 1 << 40);
    if !is_enough(high) {
        return None;
    }
    while low < high {
        let middle = low + (high - low) / 2;
        if is_enough(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Some(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interval(yes: u64, attempts: u64, level: f64) -> (u32, u32) {
        let tally = Counts { attempts, yes, unknown: 0 }.tally(level.try_into().unwrap());
        (tally.lower_ppm / 100, tally.upper_ppm / 100)
    }

    #[test]
    fn none_of_fifty_is_not_an_interval_of_zero_width() {
        assert_eq!(interval(0, 50, 0.95), (0, 713));
        assert_eq!(interval(0, 50, 0.9), (0, 513));
        assert_eq!(interval(0, 50, 0.99), (0, 1171));
        assert_eq!(interval(50, 50, 0.95), (9286, 10_000));
    }

    #[test]
    fn an_interval_away_from_the_ends() {
        assert_eq!(interval(81, 263, 0.95), (2552, 3662));
    }

    #[test]
    fn five_percent_needs_73_clean_attempts() {
        assert_eq!(fewest(|n| wilson(0, n, Confidence::USUAL).1 <= 0.05), Some(73));
        assert_eq!(fewest(|n| wilson(0, n, Confidence::USUAL).1 <= 0.0), None);
    }

    #[test]
    fn a_small_share_is_never_shown_as_none() {
        assert_eq!(
            [0, 1, 50_000, 71_348, 999_999].map(percent),
            ["0%", "0.0001%", "5%", "7.1%", "99.9999%"]
        );
    }
}
