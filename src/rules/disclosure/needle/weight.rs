//! How much each part of a value says, in bits.
//!
//! In `CANARY-api-key-7f3a9c41`, the words turn up in any refusal and the rest nowhere by chance.
//! The estimates err low, because too high a one is a false alarm.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::fold::each_symbol;

/// Picking one common word out of a thousand.
const WORD_BITS: f32 = 10.0;

/// The starts that all keys of one kind share, though they look random: a JWT's header, the
/// algorithm's name in a PEM or SSH key.
static BOILERPLATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"eyJ[0-9A-Za-z_-]+\.eyJ|-----BEGIN [A-Z ]+-----\s*[!-~]{0,22}|b3BlbnNzaC1rZXkt[!-~\n]{0,70}|ANBgkqhkiG9w0BAQEFAA|-----END [A-Z ]+-----";
    Regex::new(pattern).ok()
});

#[derive(Debug, Clone, Copy, Default)]
pub struct Bits {
    pub all: f32,
    /// The share that is not words.
    pub random: f32,
}

/// Running totals, one for each gap between the value's symbols.
pub struct Weights(Vec<Bits>);

impl Weights {
    pub fn of(value: &str) -> Self {
        let mut each = vec![None; value.len()];
        let mut set = |range: Range<usize>, all| {
            each.get_mut(range).unwrap_or_default().fill(Some(Bits { all, random: 0.0 }));
        };
        for word in words(value.as_bytes()) {
            set(word.clone(), (WORD_BITS / word.len() as f32).max(1.5));
        }
        if value.contains("eyJ") || value.contains("-----") {
            let found = BOILERPLATE.iter().flat_map(|pattern| pattern.find_iter(value));
            found.for_each(|found| set(found.range(), 0.0));
        }
        let (mut totals, mut total, mut previous) = (vec![Bits::default()], Bits::default(), 0_u8);
        each_symbol(value.as_bytes(), |symbol, from| {
            let symbol = super::fold::bare(symbol);
            let bits = each.get(from.start).copied().flatten().unwrap_or_else(|| {
                let random = |bits| Bits { all: bits, random: bits };
                match symbol {
                    _ if from.len() > 1 => Bits { all: 2.5, random: 0.0 },
                    // As in `0000` and `abcdef`.
                    _ if symbol.wrapping_sub(previous) <= 1 => random(1.0),
                    b'0'..=b'9' => random(3.7),
                    b'a'..=b'f' => random(4.3),
                    _ => random(5.0),
                }
            });
            total = Bits { all: total.all + bits.all, random: total.random + bits.random };
            totals.push(total);
            previous = symbol;
        });
        Self(totals)
    }

    pub fn symbols(&self) -> usize {
        self.0.len().saturating_sub(1)
    }

    pub fn total(&self) -> Bits {
        self.within(0..self.symbols())
    }

    pub fn within(&self, symbols: Range<usize>) -> Bits {
        match (self.0.get(symbols.start), self.0.get(symbols.end)) {
            (Some(a), Some(b)) => Bits { all: b.all - a.all, random: b.random - a.random },
            _ => Bits::default(),
        }
    }
}

/// The runs of letters that could be spoken. Random text has short ones too, so a short one must
/// stand apart from other letters and digits.
fn words(value: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let mut end = 0;
    value.chunk_by(same_word).filter_map(move |run| {
        let start = end;
        end += run.len();
        let touches = |at: Option<usize>| {
            at.and_then(|at| value.get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let stands_apart = !touches(start.checked_sub(1)) && !touches(Some(end));
        (run.len() >= if stands_apart { 2 } else { 5 } && is_speakable(run)).then_some(start..end)
    })
}

fn is_speakable(run: &[u8]) -> bool {
    let among = |letters: &'static [u8]| move |byte: &u8| letters.contains(&(byte | 0x20));
    let count = |letters| run.iter().filter(|byte| among(letters)(byte)).count();
    let is_one_case = |class: fn(&u8) -> bool| run.iter().skip(1).all(class);
    (is_one_case(u8::is_ascii_lowercase) || is_one_case(u8::is_ascii_uppercase))
        && count(b"aeiouy") * 5 >= run.len()
        && count(b"jqxzkvw") <= 1 + run.len() / 12
        && run.split(among(b"aeiouy")).all(|consonants| consonants.len() <= 4)
}
