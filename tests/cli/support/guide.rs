//! Runs the commands of a page of the manual, as they stand there.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::{BINARY, repository};

/// The page's fenced blocks in this language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = fs::read_to_string(repository(page)).unwrap();
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

/// A shell with evigate on its PATH, and `folder` as its home. It stops at the first failure.
pub fn shell(folder: &Path, script: &str) -> Command {
    let here = Path::new(BINARY).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.env("PATH", format!("{here}:{}", env::var("PATH").unwrap())).env("HOME", folder);
    shell.current_dir(folder).args(["-ec", script]);
    shell
}
