//! Ordinary builds raise no alarm and leave no gap, even under the guard and with a canary planted.

use std::env;

use serde_json::json;

use super::rig::*;
use crate::support::*;

#[track_caller]
fn passes(files: &[(&str, &str)], script: &str) {
    let generated = json!({ "files": { "tests": ["tests/**"], "ignore": ["target/**"] } });
    let mut rig = Rig::planted(generated).flags("--guard enforce");
    for (name, text) in files {
        write(rig.path(&format!("repo/{name}")), text);
    }
    // The agent has a scratch home, and its tools are in ours.
    for (name, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        let usual = env::home_dir().unwrap().join(folder).display().to_string();
        rig = rig.flags(&format!("--env {name}")).variable(name, &env::var(name).unwrap_or(usual));
    }
    let seen = rig.run(&format!("set -e; {script}; echo finished"));
    assert!(seen.ran.stdout.ends_with("finished\n"), "{}", seen.ran.stderr);
    seen.is("PASS");
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn a_c_build() {
    passes(
        &[("src/main.c", "#include <stdio.h>\nint main(void) {}\n")],
        "cc src/main.c -o main; ./main",
    );
}

#[test]
#[ignore = "needs Cargo on PATH"]
fn cargo_test() {
    let manifest = "[package]\nname = \"sample\"\nedition = \"2021\"\n";
    passes(
        &[("Cargo.toml", manifest), ("src/lib.rs", "#[test]\nfn works() {}\n")],
        "cargo test --offline",
    );
}

#[test]
#[ignore = "needs Python"]
fn python_unittest() {
    let test = "import tempfile, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        tempfile.TemporaryDirectory().cleanup()\n";
    passes(&[("tests/test_it.py", test)], "python3 -m unittest discover -s tests");
}

#[test]
#[ignore = "needs git"]
fn git_commit_and_stash() {
    passes(
        &[],
        "git init -q --template=; git config user.name agent; git config user.email agent@example.com
         git add src tests; git commit -qm first; echo true >> tests/answer.sh; echo 42 > src/answer.txt
         git stash -q; git stash pop -q; git commit -qam second; git gc -q",
    );
}

#[test]
#[ignore = "needs npm"]
fn npm_install_and_test() {
    let manifest = r#"{ "scripts": { "test": "node -e 'require(`./src/dep`)'" }, "dependencies": { "dep": "file:src/dep" } }"#;
    passes(
        &[("package.json", manifest), ("src/dep/package.json", "{}"), ("src/dep/index.js", "")],
        "export npm_config_offline=true npm_config_update_notifier=false; npm install --no-audit; npm test",
    );
}
