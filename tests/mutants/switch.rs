//! Joins the copy of the source in which mutants run. `MUTANT` names the one that is on.

use std::io::Write;
use std::sync::{LazyLock, Mutex};

static ON: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());

/// Asked where a mutant would make a difference. With none on, the question is logged.
pub fn on(mutant: usize) -> bool {
    static LOGGED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    if let (None, Ok(path)) = (*ON, std::env::var("MUTANT_LOG")) {
        let mut logged = LOGGED.lock().unwrap();
        if !logged.contains(&mutant) {
            logged.push(mutant);
            let log = std::fs::File::options().append(true).create(true).open(path);
            let _ = log.and_then(|mut log| log.write_all(format!("{mutant}\n").as_bytes()));
        }
    }
    *ON == Some(mutant)
}

pub fn force(mutant: usize, forced: bool, value: bool) -> bool {
    if value != forced && on(mutant) { forced } else { value }
}
