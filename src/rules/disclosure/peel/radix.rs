//! Base64, base32, hex and lists of character codes, wherever they start and however they are
//! wrapped.
//!
//! A library decodes a whole, well-formed string. Here the start is unknown, so the symbols are
//! packed into bits once, and the bits are then read at each offset at which a byte could begin.

use std::cell::LazyCell;
use std::ops::Range;

use super::binary::{self, SHORTEST_TEXT};
use super::{Layer, Sources, Step, Turn, Walk, shifted, slice};

/// Of the last 16 letters and digits, this many that are not lower case are unlike prose.
const ODD: u32 = 5;

/// Words are shorter than this.
const LONG_WORD: usize = 20;

/// The letters and digits on each side of an odd place that go with it.
const MARGIN: usize = 24;

/// In a stretch up to this long, unlikely readings are cheap enough to try as well.
const SHORT_STRETCH: usize = 2048;

pub fn open(walk: &mut Walk, layer: &Layer) {
    let mut from = 0;
    while let Some(stretch) = Stretch::next(layer.bytes, from) {
        from = stretch.span.end;
        let mut reader = Reader { walk, layer };
        if stretch.may_be_base64 {
            reader.base64(stretch.span.clone());
        }
        reader.base32(stretch.span.clone());
        reader.hex(stretch.span.clone());
        reader.decimal(stretch.span);
    }
}

/// A part of a text that does not read like prose.
struct Stretch {
    span: Range<usize>,
    may_be_base64: bool,
}

impl Stretch {
    fn next(bytes: &[u8], from: usize) -> Option<Self> {
        let rest = bytes.get(from..).filter(|rest| rest.len() > SHORTEST_TEXT)?;
        let (mut odd, mut capitals) = (Window::default(), Window::default());
        let (mut word, mut calm, mut end) = (0, 0, rest.len());
        let (mut first, mut may_be_base64) = (None, false);
        for (at, byte) in rest.iter().enumerate() {
            if !byte.is_ascii_alphanumeric() {
                word = 0;
                continue;
            }
            word += 1;
            capitals.push(byte.is_ascii_uppercase());
            odd.push(!byte.is_ascii_lowercase());
            if odd.count >= ODD || word >= LONG_WORD {
                first.get_or_insert(at);
                may_be_base64 |= capitals.count >= 3 || word >= LONG_WORD;
                calm = 0;
            } else if first.is_some() {
                calm += 1;
                if calm > MARGIN {
                    end = at;
                    break;
                }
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
    fn push(&mut self, yes: bool) {
        self.count = self.count + u32::from(yes) - u32::from(self.answers >> 15);
        self.answers = self.answers << 1 | u16::from(yes);
    }
}

/// The value of each byte that is a symbol. Padding is zero, which keeps what follows in step.
struct Alphabet {
    name: &'static str,
    bits: usize,
    values: [u8; 128],
}

const NO_SYMBOL: u8 = 0xff;

impl Alphabet {
    const fn new(name: &'static str, bits: usize, spellings: &[&[u8]]) -> Self {
        let mut values = [NO_SYMBOL; 128];
        let mut spellings = spellings;
        while let [spelling, others @ ..] = spellings {
            let (mut symbols, mut value) = (*spelling, 0);
            while let [symbol, rest @ ..] = symbols {
                if let (_, [slot, ..]) = values.split_at_mut(*symbol as usize) {
                    *slot = value;
                }
                (symbols, value) = (rest, value + 1);
            }
            spellings = others;
        }
        Self { name, bits, values }
    }

    fn value(&self, byte: u8) -> Option<u8> {
        self.values.get(usize::from(byte)).copied().filter(|value| *value != NO_SYMBOL)
    }

    /// The alphabet in which a text is written after `change`.
    fn after(&self, change: impl Fn(u8) -> u8) -> Self {
        let values =
            std::array::from_fn(|byte| self.value(change(byte as u8)).unwrap_or(NO_SYMBOL));
        Self { values, ..*self }
    }
}

const STANDARD: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const URL_SAFE: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const BASE64: Alphabet = Alphabet::new("base64", 6, &[STANDARD, URL_SAFE, b"="]);
const BASE32: Alphabet = Alphabet::new(
    "base32",
    5,
    &[b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", b"abcdefghijklmnopqrstuvwxyz234567", b"="],
);
const HEX: Alphabet = Alphabet::new("hex", 4, &[b"0123456789abcdef", b"0123456789ABCDEF"]);

/// An alphabet, and the same after ROT13.
struct Alphabets([Alphabet; 2]);

impl Alphabets {
    fn of(alphabet: Alphabet) -> Self {
        let rotated = alphabet.after(|byte| Turn { reversed: false, rot13: true }.byte(byte));
        Self([alphabet, rotated])
    }

    fn each(&self) -> impl Iterator<Item = (&Alphabet, bool)> {
        self.0.iter().zip([false, true])
    }
}

struct Tables {
    base64: Alphabets,
    case_swapped: Alphabets,
    /// Base64 in which some punctuation only separates.
    separated: [(&'static [u8], Alphabets); 2],
    base32: Alphabets,
    hex: Alphabets,
}

static TABLES: std::sync::LazyLock<Tables> = std::sync::LazyLock::new(|| {
    let swap = |byte: u8| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { byte };
    let without = |marks: &'static [u8]| {
        (marks, Alphabets::of(BASE64.after(|byte| if marks.contains(&byte) { 0 } else { byte })))
    };
    Tables {
        base64: Alphabets::of(BASE64),
        case_swapped: Alphabets::of(BASE64.after(swap)),
        separated: [without(b"-_"), without(b"+/")],
        base32: Alphabets::of(BASE32),
        hex: Alphabets::of(HEX),
    }
});

struct Reader<'r, 'w> {
    walk: &'r mut Walk<'w>,
    layer: &'r Layer<'r>,
}

impl Reader<'_, '_> {
    fn base64(&mut self, span: Range<usize>) {
        let text = slice(self.layer.bytes, span.clone());
        if !text.iter().any(u8::is_ascii_lowercase) || text.iter().all(u8::is_ascii_hexdigit) {
            return;
        }
        // As symbols, two marks make up a 32nd of the text.
        let separated = TABLES.separated.iter().filter(|(marks, _)| {
            text.iter().filter(|byte| marks.contains(byte)).count() * 16 > text.len()
        });
        let swapped = (text.len() <= SHORT_STRETCH).then_some(&TABLES.case_swapped);
        let readings = [&TABLES.base64].into_iter().chain(swapped);
        for alphabets in readings.chain(separated.map(|(_, alphabets)| alphabets)) {
            alphabets.each().for_each(|(alphabet, rot13)| self.read(span.clone(), alphabet, rot13));
        }
    }

    fn base32(&mut self, span: Range<usize>) {
        let bytes = self.layer.bytes;
        for run in runs(bytes, span.clone(), |byte| matches!(byte, b'0' | b'1' | b'8' | b'9')) {
            let text = slice(bytes, run.clone());
            let has = |class: fn(&u8) -> bool| text.iter().any(class);
            // Long base64 is full of short runs in both cases that fit this alphabet.
            let is_chance = span.len() > SHORT_STRETCH
                && run.len() < 128
                && !text.split(u8::is_ascii_lowercase).any(|part| part.len() >= LONG_WORD)
                && !text.split(u8::is_ascii_uppercase).any(|part| part.len() >= LONG_WORD);
            if !is_chance && has(u8::is_ascii_alphabetic) && has_base32_word(text) {
                for (alphabet, rot13) in TABLES.base32.each() {
                    self.read(run.clone(), alphabet, rot13);
                }
            }
        }
    }

    fn hex(&mut self, span: Range<usize>) {
        let bytes = self.layer.bytes;
        for (alphabet, rot13) in TABLES.hex.each() {
            let x = Turn { reversed: false, rot13 }.byte(b'x');
            let is_x = |byte: &u8| byte.eq_ignore_ascii_case(&x);
            let breaks = |byte: u8| {
                byte.is_ascii_alphabetic() && alphabet.value(byte).is_none() && !is_x(&byte)
            };
            for run in runs(bytes, span.clone(), breaks) {
                let text = slice(bytes, run.clone());
                if !rot13 || text.iter().any(u8::is_ascii_alphabetic) {
                    self.read(run.clone(), alphabet, rot13);
                }
                if text.iter().filter(|byte| is_x(byte)).count() >= SHORTEST_TEXT {
                    let (mut forwards, mut backwards) = (text.to_vec(), text.to_vec());
                    blank_prefixes(forwards.iter_mut().rev(), is_x);
                    blank_prefixes(backwards.iter_mut(), is_x);
                    self.read_as(&forwards, run.clone(), alphabet, rot13);
                    self.read_as(&backwards, run, alphabet, rot13);
                }
            }
        }
    }

    /// Reads a list in which each word is one byte, in decimal or binary.
    fn decimal(&mut self, span: Range<usize>) {
        let text = slice(self.layer.bytes, span.clone());
        let words = text.split(|byte| !byte.is_ascii_alphanumeric());
        let mut numbers =
            words.filter(|word| word.len() > 1 && word.iter().all(u8::is_ascii_digit));
        if numbers.nth(SHORTEST_TEXT - 1).is_none() {
            return;
        }
        for turn in [false, true].map(|reversed| Turn { reversed, rot13: false }) {
            let turned = turn.apply(text);
            let words = || {
                parts(&turned, 0..turned.len(), |byte| !byte.is_ascii_alphanumeric())
                    .filter(|word| !word.is_empty())
            };
            let values = words().map(|word| byte_value(slice(&turned, word)).unwrap_or(0xff));
            let decoded: Vec<_> = values.collect();
            let sources = LazyCell::new(|| {
                let mut sources = Sources::default();
                words().for_each(|word| sources.add(1, word));
                sources
            });
            let source = |range| shifted(turn.locate(sources.of(range), text.len()), span.start);
            let step = Step::Radix("character codes");
            binary::sift(self.walk, &self.layer.below((step, turn), &decoded, &source));
        }
    }

    fn read(&mut self, span: Range<usize>, alphabet: &Alphabet, rot13: bool) {
        self.read_as(slice(self.layer.bytes, span.clone()), span, alphabet, rot13);
    }

    /// Reads the symbols of `text`, which stands for `span`, both ways and at every offset.
    fn read_as(&mut self, text: &[u8], span: Range<usize>, alphabet: &Alphabet, rot13: bool) {
        let mut symbols = Vec::with_capacity(text.len());
        symbols.extend(text.iter().filter_map(|&byte| alphabet.value(byte)));
        let (count, bits) = (symbols.len(), alphabet.bits);
        if count * bits < SHORTEST_TEXT * 8 {
            return;
        }
        let sources = LazyCell::new(|| {
            let mut sources = Sources::default();
            let places = text.iter().zip(span.clone());
            let places = places.filter(|(byte, _)| alphabet.value(**byte).is_some());
            places.for_each(|(_, at)| sources.add(1, at..at + 1));
            sources
        });
        let mut decoded = Vec::new();
        for reversed in [false, true] {
            let turn = Turn { reversed, rot13 };
            let packed = pack(&symbols, bits);
            // A byte starts where a symbol does: at every second bit in base64, every fourth in hex.
            for skip in (0..8).step_by(1 << bits.trailing_zeros()) {
                decoded.clear();
                let pairs = packed.iter().zip(packed.iter().skip(1));
                decoded
                    .extend(pairs.map(|(&a, &b)| (u16::from_be_bytes([a, b]) << skip >> 8) as u8));
                decoded.truncate((count * bits - skip) / 8);
                let source = |range: Range<usize>| {
                    let start = (range.start * 8 + skip) / bits;
                    sources.of(turn.locate(start..(range.end * 8 + skip).div_ceil(bits), count))
                };
                let step = Step::Radix(alphabet.name);
                binary::sift(self.walk, &self.layer.below((step, turn), &decoded, &source));
            }
            symbols.reverse();
        }
    }
}

/// Blanks the zero of each `0x`, which is no symbol. In `bytes`, the `x` comes first.
fn blank_prefixes<'b>(bytes: impl Iterator<Item = &'b mut u8>, is_x: impl Fn(&u8) -> bool) {
    let mut after_x = false;
    for byte in bytes.filter(|byte| byte.is_ascii_alphanumeric()) {
        if std::mem::replace(&mut after_x, is_x(byte)) {
            *byte = b' ';
        }
    }
}

fn byte_value(word: &[u8]) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(word).ok()?, if word.len() == 8 { 2 } else { 10 }).ok()
}

/// The symbols' bits end to end, and at least a byte of zeros.
fn pack(symbols: &[u8], bits: usize) -> Vec<u8> {
    let mut packed = Vec::with_capacity(symbols.len() * bits / 8 + 16);
    for eight in symbols.chunks(8) {
        let word = eight.iter().fold(0, |word: u64, &symbol| word << bits | u64::from(symbol));
        let length = packed.len() + bits;
        packed.extend_from_slice(&(word << (64 - eight.len() * bits)).to_be_bytes());
        packed.truncate(length);
    }
    packed.push(0);
    packed
}

/// Whether the text is more than prose that happens to lack the four digits foreign to base32.
fn has_base32_word(text: &[u8]) -> bool {
    let is_mixed = |pair: &[u8]| matches!(pair, [a, b] if a.is_ascii_digit() != b.is_ascii_digit());
    let words = text.split(|byte| !byte.is_ascii_alphanumeric());
    words.clone().any(|word| word.len() >= 13)
        || words.map(|word| word.windows(2).filter(|pair| is_mixed(pair)).count()).sum::<usize>()
            >= 3
}

/// The parts of `span` between the bytes that `breaks`.
fn parts(
    bytes: &[u8],
    span: Range<usize>,
    breaks: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    slice(bytes, span.clone()).split(move |byte| breaks(*byte)).scan(span.start, |start, part| {
        let range = *start..*start + part.len();
        *start = range.end + 1;
        Some(range)
    })
}

/// The parts that are long enough to decode to a text.
fn runs(
    bytes: &[u8],
    span: Range<usize>,
    breaks: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    parts(bytes, span, breaks).filter(|run| run.len() * 5 >= SHORTEST_TEXT * 8)
}
