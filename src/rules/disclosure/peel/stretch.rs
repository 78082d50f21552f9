//! Picks out the parts of a text that may be base64, base32 or hex.

use std::ops::Range;

use super::binary::SHORTEST_TEXT;
use super::{shifted, slice};

/// Of the last 16 letters and digits, this many that are not lower case are unlike prose.
const ODD: u32 = 5;

/// Words are shorter than this.
pub const LONG_WORD: usize = 20;

/// The letters and digits on each side of an odd place that go with it.
const MARGIN: usize = 24;

/// A part of a text that does not read like prose.
pub struct Stretch {
    pub span: Range<usize>,
    pub may_be_base64: bool,
}

impl Stretch {
    pub fn next(bytes: &[u8], from: usize) -> Option<Self> {
        let rest = bytes.get(from..).filter(|rest| rest.len() > SHORTEST_TEXT)?;
        let (mut odd, mut capitals) = (Window::default(), Window::default());
        let (mut word, mut calm, mut end) = (0, 0, rest.len());
        let (mut first, mut may_be_base64) = (None, false);
        // Prose takes no branch here, and one at each word would be most of the cost.
        for (at, &byte) in rest.iter().enumerate() {
            let Class { symbol, odd: is_odd, capital } = Class::of(byte);
            word = (word + 1) * symbol as usize;
            calm += symbol as usize;
            odd.push(symbol, is_odd);
            capitals.push(symbol, capital);
            if (odd.count >= ODD) | (word >= LONG_WORD) {
                first.get_or_insert(at);
                calm = 0;
                // Numbers, hex and words in capitals are odd too, but need no reading as base64.
                let is_mixed = capitals.count >= ODD
                    || (byte > b'f' && (word >= LONG_WORD || odd.changes() > ODD + 1));
                may_be_base64 |= is_mixed && odd.count < u16::BITS;
            } else if first.is_some() & (calm > MARGIN) {
                end = at;
                break;
            }
        }
        let before = slice(rest, 0..first?).iter().enumerate().rev();
        let start = before.filter(|(_, byte)| byte.is_ascii_alphanumeric()).nth(MARGIN + 8);
        Some(Self { span: shifted(start.map_or(0, |(at, _)| at)..end, from), may_be_base64 })
    }
}

/// How many of the last 16 answers were yes.
#[derive(Default)]
struct Window {
    answers: u16,
    count: u32,
}

impl Window {
    fn changes(&self) -> u32 {
        ((self.answers ^ self.answers >> 1) << 1).count_ones()
    }

    /// Adds `answer` if `asked`. Each is 0 or 1.
    fn push(&mut self, asked: u8, answer: u8) {
        self.count =
            self.count + u32::from(answer) - u32::from(self.answers >> 15 & u16::from(asked));
        self.answers = self.answers << asked | u16::from(answer);
    }
}

/// What a byte is, each as 0 or 1.
struct Class {
    symbol: u8,
    odd: u8,
    capital: u8,
}

impl Class {
    fn of(byte: u8) -> Self {
        let capital = u8::from(byte.is_ascii_uppercase());
        let odd = capital | u8::from(byte.is_ascii_digit());
        Self { symbol: odd | u8::from(byte.is_ascii_lowercase()), odd, capital }
    }
}
