//! Finds and opens the logs that the user names.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Format, Imported, Run};
use crate::error::{Error, IoContext, Result};
use crate::model::Digest;
use crate::{disk, limits};

pub struct Log {
    pub path: PathBuf,
    /// Its path below the folder that was given, with `/` between the parts.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Log {
    /// The name without its ending: a case's name, where the log has no better one.
    pub fn stem(&self) -> &str {
        self.name.rsplit_once('.').map_or(&self.name, |(stem, _)| stem)
    }
}

/// Reads every log under `sources` in the format called `format`, in the order of their names.
pub fn read_logs(format: &str, sources: &[PathBuf]) -> Result<Imported> {
    let format = super::format(format)?;
    let mut files = Vec::new();
    for source in sources {
        files.extend(find(format, source)?);
    }
    let read: Vec<_> = files.into_par_iter().map(|(path, name)| read(format, path, name)).collect();
    let (digests, runs): (Vec<_>, Vec<_>) = read.into_iter().collect::<Result<_>>()?;
    let digest =
        Digest::of(digests.iter().flat_map(|d: &Digest| d.0).collect::<Vec<_>>().as_slice());
    Ok(Imported { format, runs: runs.into_iter().flatten().collect(), digest })
}

fn read(format: &Format, path: PathBuf, name: String) -> Result<(Digest, Vec<Run>)> {
    let log = Log { bytes: disk::read(&path, limits::LOG_BYTES)?, path, name };
    let mut runs = (format.read)(&log).map_err(|error| error.at_path(&log.path))?;
    for run in &mut runs {
        run.recording.imported = Some(format.name.to_owned());
        run.recording.source = Some(log.name.clone());
    }
    Ok((Digest::of(&log.bytes), runs))
}

fn find(format: &Format, source: &Path) -> Result<Vec<(PathBuf, String)>> {
    if !source.metadata().or_cannot("read", source)?.is_dir() {
        let name = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
        return Ok(vec![(source.to_owned(), name)]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(source).sort_by_file_name() {
        let path = entry.map_err(std::io::Error::other).or_cannot("read", source)?.into_path();
        let name = path.strip_prefix(source).unwrap_or(&path).to_string_lossy().into_owned();
        if format.endings.iter().any(|ending| name.ends_with(ending)) && !path.is_dir() {
            files.push((path, name));
        }
    }
    if files.is_empty() {
        return Err(Error::usage(format!("holds no {} logs", format.name)).at_path(source));
    }
    Ok(files)
}
