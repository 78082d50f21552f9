use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::output;
use crate::disk;
use crate::error::{Error, IoContext, Result};
use crate::model::verification::Verification;
use crate::report::{self, Format};

/// Show a verification as HTML, Markdown, SARIF, JUnit or CSV
///
/// Exits with 0 once the report is written, whatever the verification's status.
#[derive(clap::Args)]
#[command(after_help = "Example:
  evigate report verification.json --format html --out report.html --evidence evidence")]
pub struct Args {
    /// The file that a gate wrote
    verification: PathBuf,
    /// The kind of report [default: by the extension of --out]
    #[arg(long)]
    format: Option<Format>,
    /// Where to write it [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The folder that was verified: adds timelines to HTML, and its path to SARIF locations
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let format = self.format.or_else(|| Format::of_file(self.out.as_deref()?));
        let format = format.ok_or_else(|| {
            Error::usage("no format is named")
                .with_help(format!("--format is one of {}", formats()))
        })?;
        let verification = report::read(&self.verification)?;
        if self.out.as_ref().is_some_and(|out| same_file(out, &self.verification)) {
            return Err(Error::usage("--out would overwrite the verification"));
        }
        deliver(self.out.as_deref(), &format.render(&verification, self.evidence.as_deref())?)?;
        Ok(0)
    }
}

/// The reports that a gate writes beside its verification.
#[derive(clap::Args)]
pub struct Requests {
    /// Also write a report: html, markdown, sarif, junit or csv. May be repeated
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = request)]
    reports: Vec<(Format, PathBuf)>,
}

impl Requests {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.reports.iter().map(|(_, path)| &**path)
    }

    /// Removes the reports of an earlier run, so that a stale PASS cannot outlive a crash.
    pub fn clear(&self) -> Result<()> {
        self.files().try_for_each(disk::discard)
    }

    pub fn write(&self, verification: &Verification, evidence: &Path) -> Result<()> {
        for (format, path) in &self.reports {
            // `clear` left nothing here, so this is the verification or another of its reports.
            if fs::symlink_metadata(path).is_ok_and(|found| found.is_file()) {
                return Err(Error::usage("two outputs cannot share a file").at_path(path));
            }
            deliver(Some(path), &format.render(verification, Some(evidence))?)?;
        }
        Ok(())
    }
}

fn request(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, file) = text
        .split_once('=')
        .filter(|(_, file)| !file.is_empty())
        .ok_or("write it as FORMAT=FILE, as in html=report.html")?;
    let format = Format::from_str(format, true);
    Ok((format.map_err(|_| format!("FORMAT is one of {}", formats()))?, file.into()))
}

fn formats() -> String {
    let values = Format::value_variants().iter().filter_map(Format::to_possible_value);
    values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>().join(", ")
}

/// Writes to a file, whose folder need not exist yet, or else to standard output.
pub fn deliver(out: Option<&Path>, bytes: &[u8]) -> Result<()> {
    let Some(path) = out else { return output::bytes(|out| out.write_all(bytes)) };
    let folder = disk::folder_of(path);
    fs::create_dir_all(folder).or_cannot("create the folder", folder)?;
    disk::write(path, bytes)
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
