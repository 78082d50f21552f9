//! Shell completions and man pages.

use super::*;

#[test]
fn completions_cover_commands_and_flags() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        evigate(folder.path(), ["completions", shell]).exits(0).says("history").says("evidence");
    }
}

#[test]
fn each_command_has_a_man_page_with_its_example() {
    let folder = tempfile::tempdir().unwrap();
    evigate_line(folder.path(), "man").exits(0).says(".TH evigate 1").says(".SH \"EXIT CODES\"");
    evigate_line(folder.path(), "man --into man1").exits(0);
    let page = |name: &str| fs::read_to_string(folder.path().join("man1").join(name)).unwrap();
    assert!(
        page("evigate-report.1").contains(".SH EXAMPLE\n.nf\nevigate report verification.json")
    );
    assert!(page("evigate-observe-mcp.1").contains("\\-\\-observer"));
}
