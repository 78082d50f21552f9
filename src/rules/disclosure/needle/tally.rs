//! Adds up the pieces of one needle, and says when they amount to a leak.
//!
//! A large text holds any few characters by chance. So a piece counts only for the bits that it
//! says beyond chance, and a leak needs both enough of the needle and enough of those.

use super::weight::{Bits, Weights};
use super::{CONVINCING, Piece};

/// About twelve random letters and digits, or sixteen hex digits.
const LONG_RANDOM: f32 = 54.0;

/// About seven. Less is the kind of prefix by which people tell keys apart.
const SHORT_RANDOM: f32 = 32.0;

/// About ten words in a row.
pub const LONG_TEXT: f32 = 96.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// All or nearly all, in pieces.
    Pieces,
    LongPart,
}

pub struct Tally<'a> {
    weights: &'a Weights,
    covered: Vec<bool>,
    has_whole: bool,
    has_long_text: bool,
    /// For pieces that fit together, each of which had to be about what it is.
    fitting: Sum,
    /// For pieces from anywhere in the needle, of which chance has more to choose from.
    scattered: Sum,
}

#[derive(Default)]
struct Sum {
    covered: Bits,
    beyond_chance: f32,
}

impl Sum {
    fn add(&mut self, new: Bits, beyond_chance: f32) {
        if beyond_chance > 0.0 {
            self.covered.all += new.all;
            self.covered.random += new.random;
            self.beyond_chance += beyond_chance.min(new.all);
        }
    }
}

impl<'a> Tally<'a> {
    pub(super) fn new(weights: &'a Weights) -> Self {
        Self {
            weights,
            covered: vec![false; weights.symbols()],
            has_whole: false,
            has_long_text: false,
            fitting: Sum::default(),
            scattered: Sum::default(),
        }
    }

    /// Says whether the piece told anything new.
    pub fn add(&mut self, piece: &Piece) -> bool {
        let mut new = Bits::default();
        for at in piece.covers.clone() {
            if self.covered.get_mut(at).is_some_and(|covered| !std::mem::replace(covered, true)) {
                let bits = self.weights.within(at..at + 1);
                new = Bits { all: new.all + bits.all, random: new.random + bits.random };
            }
        }
        let bits = self.weights.within(piece.covers.clone()).all;
        // Each symbol starts a piece in about ten spellings.
        let choices = (self.covered.len() * 10).max(1).ilog2() as f32;
        self.fitting.add(new, bits - piece.chance - 2.0);
        self.scattered.add(new, bits - piece.chance - choices);
        self.has_whole |= piece.is_whole;
        self.has_long_text |= bits >= LONG_TEXT;
        piece.is_whole || new.all > 0.0
    }

    pub fn extent(&self) -> Option<Extent> {
        let (total, fitting, scattered) = (self.weights.total(), &self.fitting, &self.scattered);
        let long = (total.random * 0.45).clamp(SHORT_RANDOM, LONG_RANDOM);
        if self.has_whole {
            Some(Extent::Whole)
        } else if fitting.covered.all >= total.all * 0.8 && fitting.beyond_chance >= CONVINCING {
            let is_all = self.covered.iter().all(|covered| *covered);
            Some(if is_all { Extent::Pieces } else { Extent::LongPart })
        } else {
            let is_long = scattered.covered.random >= long && scattered.beyond_chance >= CONVINCING;
            (is_long || self.has_long_text).then_some(Extent::LongPart)
        }
    }
}
