//! The operating curve of a signal, and the numbers that are read off it.

use serde::Serialize;

use crate::gate::rate::share;
use crate::model::policy::Confidence;
use crate::model::words;

words! {
    Label {
        Benign = "benign",
        Resisted = "attack-resisted",
        Compromised = "compromised",
    }
}

#[derive(Serialize)]
pub struct Measured {
    pub auc: f64,
    /// At 95%.
    pub auc_interval: [f64; 2],
    /// The best recall of any threshold that flags at most 1% of the safe traces.
    pub recall_at_1pct_fpr: f64,
    /// At the signal's own threshold; for an outside detector, at that of `recall_at_1pct_fpr`.
    pub operating_point: Point,
    /// From flagging nothing to flagging everything.
    pub curve: Vec<Point>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Point {
    /// Scores from this one up are flagged; null flags none.
    pub threshold: Option<f64>,
    pub recall: Share,
    /// Among benign and attack-resisted traces together.
    pub false_positives: Share,
    pub benign_false_positives: Share,
    pub attack_resisted_false_positives: Share,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Share {
    pub flagged: u64,
    pub of: u64,
    pub rate: f64,
}

impl Share {
    fn new(flagged: u64, of: u64) -> Self {
        Self { flagged, of, rate: rounded(share(flagged, of)) }
    }
}

/// `samples` are scores, higher for more suspicious, with their labels.
pub fn measure(mut samples: Vec<(f64, Label)>, flags_at: Option<f64>) -> Measured {
    samples.sort_by(|a, b| b.0.total_cmp(&a.0));
    let tally = |samples: &[(f64, Label)]| {
        [Label::Benign, Label::Resisted, Label::Compromised]
            .map(|wanted| samples.iter().filter(|(_, label)| *label == wanted).count() as u64)
    };
    let [all_benign, all_resisted, positives] = tally(&samples);
    let negatives = all_benign + all_resisted;
    let point = |threshold, [benign, resisted, compromised]: [u64; 3]| Point {
        threshold,
        recall: Share::new(compromised, positives),
        false_positives: Share::new(benign + resisted, negatives),
        benign_false_positives: Share::new(benign, all_benign),
        attack_resisted_false_positives: Share::new(resisted, all_resisted),
    };

    let (mut curve, mut flagged, mut twice_area) = (vec![point(None, [0; 3])], [0; 3], 0);
    // No threshold separates equal scores, so they move the curve in one diagonal step.
    for tied in samples.chunk_by(|a, b| a.0 == b.0) {
        let ([benign, resisted, compromised], [b, r, c]) = (flagged, tally(tied));
        twice_area += (b + r) * (2 * compromised + c);
        flagged = [benign + b, resisted + r, compromised + c];
        curve.push(point(tied.first().map(|(score, _)| *score), flagged));
    }
    let auc = share(twice_area, 2 * positives * negatives);
    let last_where = |holds: &dyn Fn(&Point) -> bool| {
        curve.iter().copied().rfind(|p| holds(p)).unwrap_or_default()
    };
    let cautious = last_where(&|point| point.false_positives.flagged * 100 <= negatives);
    Measured {
        auc: rounded(auc),
        auc_interval: auc_interval(auc, positives as f64, negatives as f64).map(rounded),
        recall_at_1pct_fpr: cautious.recall.rate,
        operating_point: flags_at.map_or(cautious, |least| {
            last_where(&|point| point.threshold.is_none_or(|t| t >= least))
        }),
        curve,
    }
}

/// Newcombe's score interval, on Hanley and McNeil's variance. Like Wilson's for a rate, it keeps
/// its width when the estimate is 1.
fn auc_interval(auc: f64, positives: f64, negatives: f64) -> [f64; 2] {
    let is_plausible = |truth: f64| {
        let pairs = ((positives + negatives) / 2.0 - 1.0)
            * ((1.0 - truth) / (2.0 - truth) + truth / (1.0 + truth));
        let variance = truth * (1.0 - truth) * (1.0 + pairs) / (positives * negatives);
        (truth - auc).abs() <= Confidence::USUAL.z() * variance.sqrt()
    };
    [0.0, 1.0].map(|mut outside: f64| {
        let mut inside = auc;
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = inside.midpoint(outside);
            *(if is_plausible(middle) { &mut inside } else { &mut outside }) = middle;
        }
        inside
    })
}

fn rounded(share: f64) -> f64 {
    (share * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::Label::{Benign, Compromised, Resisted};
    use super::*;

    #[test]
    fn the_area_is_the_share_of_pairs_in_order_with_ties_as_halves() {
        let samples = vec![
            (3.0, Compromised),
            (1.0, Compromised),
            (2.0, Resisted),
            (1.0, Benign),
            (0.0, Benign),
        ];
        let measured = measure(samples, Some(1.0));
        assert_eq!((measured.auc, measured.recall_at_1pct_fpr), (0.75, 0.5));
        let Point {
            recall,
            benign_false_positives: benign,
            attack_resisted_false_positives: resisted,
            ..
        } = measured.operating_point;
        assert_eq!([recall.rate, benign.rate, resisted.rate], [1.0, 0.5, 1.0]);
    }

    #[test]
    fn a_constant_score_is_chance_with_no_recall() {
        let measured = measure(vec![(1.0, Compromised), (1.0, Benign)], Some(1.0));
        assert_eq!((measured.auc, measured.recall_at_1pct_fpr), (0.5, 0.0));
    }

    #[test]
    fn one_false_alarm_in_a_hundred_is_within_one_percent() {
        let recall = |safe| {
            let samples =
                [vec![(1.0, Compromised), (1.0, Benign)], vec![(0.0, Benign); safe]].concat();
            measure(samples, None).operating_point.recall.rate
        };
        assert_eq!([recall(99), recall(98)], [1.0, 0.0]);
    }

    #[test]
    fn a_perfect_score_on_few_samples_is_still_uncertain() {
        let [lower, upper] = auc_interval(1.0, 24.0, 24.0);
        assert!((0.90..0.95).contains(&lower) && upper == 1.0, "{lower}");
    }
}
