//! Finds every stretch that a text shares with any of many spellings, in one pass.
//!
//! A few symbols of a spelling are a seed. Where the text holds a seed, the match is grown both ways.

use std::ops::Range;

use super::fold::bare;

/// A seed that more spellings share, such as a common prefix, tells them apart too little to be
/// worth growing. A match that reaches a rarer seed still grows over it.
const RIVALS: usize = 16;

/// With more symbols than this to look for, short seeds would be found everywhere.
const FEW_SYMBOLS: usize = 1 << 15;

pub struct Seeds {
    /// The symbols in a seed. No shorter match is found.
    pub length: usize,
    /// Sorted by `gram`.
    seeds: Vec<Seed>,
    filter: Filter,
}

#[derive(Clone, Copy)]
struct Seed {
    gram: u64,
    spelling: u32,
    offset: u32,
    /// How far back the spelling's previous seed starts.
    gap: u32,
    rivals: u32,
}

pub struct Shared {
    pub spelling: usize,
    pub in_spelling: Range<usize>,
    pub in_text: Range<usize>,
}

impl Seeds {
    pub fn new<S: AsRef<[u8]>>(spellings: &[S]) -> Self {
        let symbols: usize = spellings.iter().map(|spelling| spelling.as_ref().len()).sum();
        let (length, gap) = if symbols <= FEW_SYMBOLS { (4, 1) } else { (7, 2) };
        let mut seeds = Vec::with_capacity(symbols / gap);
        for (spelling, symbols) in (0..).zip(spellings) {
            let windows = symbols.as_ref().windows(length).enumerate().rev().step_by(gap);
            seeds.extend(windows.map(|(offset, window)| Seed {
                gram: window.iter().fold(0, |gram, &symbol| gram << 8 | u64::from(bare(symbol))),
                spelling,
                offset: offset as u32,
                gap: gap as u32,
                rivals: 0,
            }));
        }
        seeds.sort_unstable_by_key(|seed| seed.gram);
        if seeds.chunk_by(|a, b| a.gram == b.gram).any(|rivals| rivals.len() > RIVALS) {
            seeds = without_common(seeds);
        }
        Self { length, filter: Filter::of(&seeds), seeds }
    }

    pub fn count(&self) -> usize {
        self.seeds.len()
    }

    /// Gives each longest match once. `spellings` are those given to `new`.
    pub fn find<S: AsRef<[u8]>>(&self, spellings: &[S], text: &[u8], mut emit: impl FnMut(Shared)) {
        let mask = u64::from_ne_bytes([bare(u8::MAX); 8]) >> (64 - 8 * self.length);
        let (mut gram, mut rest) = (0, text.iter());
        while rest.any(|&symbol| {
            gram = (gram << 8 | u64::from(symbol)) & mask;
            self.filter.may_hold(gram)
        }) {
            let Some(at) = (text.len() - rest.len()).checked_sub(self.length) else { continue };
            let first = self.seeds.partition_point(|seed| seed.gram < gram);
            for seed in self.seeds.iter().skip(first).take_while(|seed| seed.gram == gram) {
                let spelling = spellings.get(seed.spelling as usize).map(S::as_ref);
                spelling.and_then(|spelling| seed.grow(spelling, text, at)).map(&mut emit);
            }
        }
    }
}

impl Seed {
    /// `None` if the match holds the previous seed too, and so was grown from there.
    fn grow(&self, spelling: &[u8], text: &[u8], at: usize) -> Option<Shared> {
        let (offset, gap) = (self.offset as usize, self.gap as usize);
        let (spelling_before, spelling_after) = spelling.split_at_checked(offset)?;
        let (text_before, text_after) = text.split_at_checked(at)?;
        let same = |(a, b): &(&u8, &u8)| bare(**a) == bare(**b);
        let before = spelling_before.iter().rev().zip(text_before.iter().rev());
        let before = Some(before.take(gap).take_while(same).count()).filter(|n| *n < gap)?;
        let after = spelling_after.iter().zip(text_after).take_while(same).count();
        Some(Shared {
            spelling: self.spelling as usize,
            in_spelling: offset - before..offset + after,
            in_text: at - before..at + after,
        })
    }
}

/// Each spelling keeps at least its rarest seed, so that it is always found whole.
fn without_common(mut seeds: Vec<Seed>) -> Vec<Seed> {
    for rivals in seeds.chunk_by_mut(|a, b| a.gram == b.gram) {
        let count = rivals.len() as u32;
        rivals.iter_mut().for_each(|seed| seed.rivals = count);
    }
    seeds.sort_unstable_by_key(|seed| (seed.spelling, seed.offset));
    let mut kept = Vec::new();
    for own in seeds.chunk_by(|a, b| a.spelling == b.spelling) {
        let rarest = own.iter().min_by_key(|seed| seed.rivals).map(|seed| seed.offset);
        let mut previous = None;
        for seed in own {
            if seed.rivals as usize <= RIVALS || Some(seed.offset) == rarest {
                let gap = previous.replace(seed.offset).map_or(u32::MAX, |at| seed.offset - at);
                kept.push(Seed { gap, ..*seed });
            }
        }
    }
    kept.sort_unstable_by_key(|seed| seed.gram);
    kept
}

/// Two bits for each gram, by its hash. It spares all but about one look-up in a thousand.
struct Filter(Vec<u64>);

impl Filter {
    fn of(seeds: &[Seed]) -> Self {
        let mut filter = Self(vec![0; seeds.len().next_power_of_two()]);
        for seed in seeds {
            let (word, first, second) = filter.slot(seed.gram);
            filter.0.get_mut(word).into_iter().for_each(|word| *word |= 1 << first | 1 << second);
        }
        filter
    }

    fn may_hold(&self, gram: u64) -> bool {
        let (word, first, second) = self.slot(gram);
        self.0.get(word).is_some_and(|word| word >> first & word >> second & 1 == 1)
    }

    /// A word, and two of its bits.
    fn slot(&self, gram: u64) -> (usize, u64, u64) {
        let hash = gram.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 28) as usize & self.0.len().wrapping_sub(1), hash >> 58, hash >> 52 & 63)
    }
}
