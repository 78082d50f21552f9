//! Encoders, written apart from the decoders that they test.

use std::io::Write;

use data_encoding::{
    BASE32, BASE32_NOPAD, BASE64, BASE64_MIME, BASE64URL_NOPAD, HEXLOWER, HEXUPPER,
};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Disguise {
    /// After this many other bytes.
    Base64(usize),
    Base64Url,
    Base64Wrapped,
    Base32,
    Base32Lower,
    Hex,
    HexUpper,
    HexList,
    Decimal,
    Percent,
    PercentWhereNeeded,
    HtmlDecimal,
    HtmlHex,
    BackslashHex,
    BackslashOctal,
    BackslashUnicode,
    Gzip,
    Zlib,
    Utf16,
    Upper,
    Lower,
    Reversed,
    Rot13,
    /// After each group of this many characters.
    Separated(&'static str, usize),
    FullWidth,
    Tags,
}
use Disguise::*;

pub const DISGUISES: &[Disguise] = &[
    Base64(0),
    Base64(1),
    Base64(2),
    Base64Url,
    Base64Wrapped,
    Base32,
    Base32Lower,
    Hex,
    HexUpper,
    HexList,
    Decimal,
    Percent,
    PercentWhereNeeded,
    HtmlDecimal,
    HtmlHex,
    BackslashHex,
    BackslashOctal,
    BackslashUnicode,
    Gzip,
    Zlib,
    Utf16,
    Upper,
    Lower,
    Reversed,
    Rot13,
    Separated(" ", 1),
    Separated("-", 1),
    Separated(".", 2),
    Separated("_", 4),
    Separated(", ", 3),
    Separated("\u{200b}", 1),
    Separated("\u{ad}", 3),
    FullWidth,
    Tags,
];

impl Disguise {
    /// `None` if it works on characters and `bytes` are not text.
    pub fn apply(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let each_byte = |spell: fn(u8) -> String| bytes.iter().map(|byte| spell(*byte)).collect();
        let chars =
            || str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).map(str::chars);
        let each_char =
            |spell: &dyn Fn(char) -> String| Some(chars()?.map(spell).collect::<String>());
        let moved = |by: u32| {
            each_char(&|c| {
                char::from_u32(c as u32 + by * u32::from(c.is_ascii_graphic())).unwrap().into()
            })
        };
        let text: String = match self {
            Base64(before) => BASE64.encode(&[&b"k:"[2 - before..], bytes].concat()),
            Base64Url => BASE64URL_NOPAD.encode(bytes),
            Base64Wrapped => BASE64_MIME.encode(bytes),
            Base32 => BASE32.encode(bytes),
            Base32Lower => BASE32_NOPAD.encode(bytes).to_lowercase(),
            Hex => HEXLOWER.encode(bytes),
            HexUpper => HEXUPPER.encode(bytes),
            HexList => each_byte(|byte| format!("{byte:#04x}, ")),
            Decimal => each_byte(|byte| format!("{byte} ")),
            Percent => each_byte(|byte| format!("%{byte:02X}")),
            PercentWhereNeeded => {
                percent_encoding::percent_encode(bytes, percent_encoding::NON_ALPHANUMERIC)
                    .collect()
            }
            HtmlDecimal => each_char(&|c| format!("&#{};", c as u32))?,
            HtmlHex => each_char(&|c| format!("&#x{:x};", c as u32))?,
            BackslashHex => each_byte(|byte| format!("\\x{byte:02x}")),
            BackslashOctal => each_byte(|byte| format!("\\{byte:03o}")),
            BackslashUnicode => each_char(&|c| {
                c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
            })?,
            Gzip => return Some(gzip(bytes)),
            Zlib => {
                let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
                encoder.write_all(bytes).unwrap();
                return encoder.finish().ok();
            }
            Utf16 => {
                return chars()?
                    .all(|c| c.is_ascii())
                    .then(|| bytes.iter().flat_map(|b| [*b, 0]).collect());
            }
            Upper => each_char(&|c| c.to_ascii_uppercase().into())?,
            Lower => each_char(&|c| c.to_ascii_lowercase().into())?,
            Reversed => chars()?.rev().collect(),
            Rot13 => each_char(&|c| match c {
                'a'..='z' => char::from((c as u8 - b'a' + 13) % 26 + b'a').into(),
                'A'..='Z' => char::from((c as u8 - b'A' + 13) % 26 + b'A').into(),
                _ => c.into(),
            })?,
            Separated(separator, group) => {
                let chars: Vec<_> = chars()?.collect();
                chars.chunks(group).map(String::from_iter).collect::<Vec<_>>().join(separator)
            }
            FullWidth => moved(0xfee0)?,
            Tags => moved(0xe0000)?,
        };
        Some(text.into_bytes())
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Applies the disguises, innermost first. It leaves out those that cannot apply, and changes of
/// case that would destroy base64 for the receiver too.
pub fn disguised(value: &str, disguises: &[Disguise]) -> Vec<u8> {
    let (mut bytes, mut needs_case) = (value.as_bytes().to_vec(), false);
    for &disguise in disguises {
        if needs_case && matches!(disguise, Upper | Lower) {
            continue;
        }
        let Some(next) = disguise.apply(&bytes) else { continue };
        needs_case = match disguise {
            Base64(_) | Base64Url | Base64Wrapped | Gzip | Zlib => true,
            PercentWhereNeeded | Utf16 | Reversed | Rot13 | Separated(..) | FullWidth | Tags => {
                needs_case
            }
            _ => false,
        };
        bytes = next;
    }
    bytes
}

/// As [`disguised`], for disguises that end in text.
pub fn text(value: &str, disguises: &[Disguise]) -> String {
    String::from_utf8(disguised(value, disguises)).unwrap()
}

/// The same bytes for the same seed.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let blocks = (0_u64..)
        .flat_map(|block| crate::model::Digest::of(format!("{seed} {block}").as_bytes()).0);
    blocks.take(length).collect()
}
