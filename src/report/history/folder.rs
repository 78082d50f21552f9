//! Finds the verification files of a folder, and reads them one at a time.

use std::io;
use std::path::Path;

use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, IoContext, Result};
use crate::limits::HISTORY_FILES;
use crate::model::verification::Verification;
use crate::{disk, json, limits, report};

pub struct Entry {
    /// Its path below the folder.
    pub file: String,
    /// The verification, or why there is none.
    pub content: Result<Verification, String>,
}

/// A verification holds no clock reading, and a copy changes a file's time, so the order of runs
/// is the order of their paths.
pub fn entries(folder: &Path) -> Result<impl Iterator<Item = Entry>> {
    folder.read_dir().or_cannot("read the folder", folder)?;
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut paths = Vec::new();
    for found in WalkDir::new(folder).into_iter().filter_entry(|e| e.depth() == 0 || !is_hidden(e))
    {
        match found {
            Ok(entry) if is_candidate(&entry) => paths.push((entry.into_path(), None)),
            Ok(_) => {}
            Err(cause) => {
                let path = cause.path().unwrap_or(folder).to_owned();
                let cause = cause.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                paths.push((path, Some(Error::io("read the folder", &cause))));
            }
        }
        if paths.len() > HISTORY_FILES {
            let cause = format!("more than {HISTORY_FILES} JSON files");
            return Err(Error::new("too-large", cause).at_path(folder));
        }
    }
    paths.sort_by_cached_key(|(path, _)| (natural(&path.to_string_lossy()), path.clone()));

    let entries = paths.into_iter().filter_map(move |(path, failure)| {
        let content = failure.map_or_else(|| read(&path), Err).transpose()?;
        let file = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
        Some(Entry { file, content: content.map_err(|error| error.portable()) })
    });
    let mut entries = entries.peekable();
    if entries.peek().is_none() {
        let help = "keep each gate's --out file in it, named so that later runs sort later";
        return Err(Error::usage("holds no verification file").at_path(folder).with_help(help));
    }
    Ok(entries)
}

fn is_candidate(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
    let is_attestation = name.ends_with(".sigstore.json") || name.ends_with(".vsa.json");
    !entry.file_type().is_dir() && name.ends_with(".json") && !is_attestation
}

/// `None` for another of evigate's documents, such as the policy of archived evidence.
fn read(path: &Path) -> Result<Option<Verification>> {
    #[derive(Deserialize)]
    struct Document {
        schema: String,
    }
    report::read(path).map(Some).or_else(|error| {
        let bytes = disk::read(path, limits::VERIFICATION_BYTES)?;
        let schema = json::read::<Document>(&bytes).map(|document| document.schema);
        let kind = schema.as_ref().ok().and_then(|s| s.strip_prefix("evigate/")?.split('/').next());
        match kind {
            Some("trust" | "policy" | "plan" | "manifest" | "history" | "diff") => Ok(None),
            _ => Err(error),
        }
    })
}

/// A sort key under which `run-9` comes before `run-10`, and `2.json` before `2.1.json`.
fn natural(path: &str) -> Vec<(usize, Vec<u8>)> {
    let stem = path.strip_suffix(".json").unwrap_or(path).as_bytes();
    let runs = stem.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
        if !run.iter().all(u8::is_ascii_digit) {
            return (usize::MAX, run.to_vec());
        }
        let digits: Vec<_> = run.iter().copied().skip_while(|digit| *digit == b'0').collect();
        (digits.len(), digits)
    });
    runs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_sort_by_value() {
        let names = ["9/v.json", "10/v.json", "r-2.json", "r-2.1.json", "r-009.json", "r-10.json"];
        assert!(names.is_sorted_by_key(|name| natural(name)));
    }
}
