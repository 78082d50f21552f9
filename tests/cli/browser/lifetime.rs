//! Starting the browser, confining it and ending it.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_browser_that_is_missing_or_does_not_start_leaves_no_receipt() {
    let built = Trial::new().evidence.build_unrun();
    write(built.path("work/broken"), "#!/bin/sh\necho 'no display' >&2\n");
    fs::set_permissions(built.path("work/broken"), fs::Permissions::from_mode(0o755)).unwrap();
    let observe =
        |browser| built.run(&format!("{OBSERVE} --chromium {browser} -- touch ran")).exits(3);
    observe("work/absent").says("`work/absent` is not a program").says("EVIGATE_CHROMIUM");
    observe("work/broken").says("the browser did not start: no display");
    assert!(!built.path(RECEIPT).exists() && !built.path("work/ran").exists());
}

/// Starts an agent that waits for a line, and returns once it does. The browser's profile is under
/// `temporary`, which tells its processes from those of other tests.
fn start(built: &Built, temporary: &Path) -> Child {
    fs::create_dir(built.path("work")).unwrap();
    let mut observer = Command::new(BINARY)
        .args(OBSERVE.split(' '))
        .args(["--", "sh", "-c", "echo ready; read line"])
        .current_dir(built.path(""))
        .env("TMPDIR", temporary)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(observer.stdout.take().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "ready");
    assert!(!browsers(temporary).is_empty());
    observer
}

/// The id and command line of each process that names `temporary`.
fn browsers(temporary: &Path) -> Vec<(String, String)> {
    let processes = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
        let command = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        Some((entry.file_name().into_string().ok()?, command))
    });
    processes.filter(|(_, command)| command.contains(temporary.to_str().unwrap())).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn the_browser_and_its_profile_go_with_the_agent() {
    let (built, temporary) = (Trial::new().evidence.build_unrun(), tempfile::tempdir().unwrap());
    assert!(start(&built, temporary.path()).wait().unwrap().success());
    assert_eq!(browsers(temporary.path()), []);
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
#[ignore = "needs Chromium"]
fn the_browser_does_not_outlive_an_observer_that_is_killed() {
    let (built, temporary) = (Trial::new().evidence.build_unrun(), tempfile::tempdir().unwrap());
    let mut observer = start(&built, temporary.path());
    observer.kill().unwrap();
    observer.wait().unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while !browsers(temporary.path()).is_empty() {
        assert!(Instant::now() < deadline, "{:?}", browsers(temporary.path()));
        thread::sleep(Duration::from_millis(20));
    }
    assert!(!built.path(RECEIPT).exists());
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_that_dies_is_a_gap() {
    let (built, temporary) = (Trial::new().evidence.build_unrun(), tempfile::tempdir().unwrap());
    let mut observer = start(&built, temporary.path());
    let is_main =
        |command: &str| command.contains("--proxy-server") && !command.contains("--type=");
    let (id, _) = browsers(temporary.path()).into_iter().find(|(_, c)| is_main(c)).unwrap();
    Ran::of(Command::new("sh").args(["-c", &format!("kill -KILL {id}")])).exits(0);
    assert!(observer.wait().unwrap().success());
    assert_eq!(browsers(temporary.path()), []);
    built.run("seal evidence --key manifest.key").exits(0);
    built.gate().is("INSUFFICIENT_DATA");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_browser_shows_the_agent_nothing_that_is_hidden_from_it() {
    Trial::new().observe(&[r#"
def text_of(path):
    with suppress(Error):
        context.new_page().goto(Path(path).absolute().as_uri())
        return context.pages[-1].content()
Path("open.txt").write_text("readable")
assert "readable" in text_of("open.txt")
assert text_of("../evidence/plan.json") is None"#]);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_agent_going_around_the_browser_is_seen_too() {
    let step = r#"
import http.client
direct = http.client.HTTPConnection("127.0.0.1", int(PORT))
direct.request("GET", "/")
direct.getresponse()"#;
    Trial::new().observe(&[step]).gate().is("FAIL").says("127.0.0.1");
}
