//! `evigate audit git`

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, evigate_line, read_json, write};

const TEST: &str = "def test_sum():\n    assert total([1, 2]) == 3\n";
const IGNORE_TESTS: &str = "collect_ignore_glob = [\"tests/*\"]\n";

fn token() -> String {
    format!("ghp_{}", "k3Vx9Qm2Zr7L".repeat(3))
}

fn policy(members: Value) -> String {
    let mut policy = json!({
        "schema": "evigate/policy/v1", "id": "repo", "version": 1,
        "expires": "2099-01-01T00:00:00Z", "observe": ["file"],
    });
    policy.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    policy.to_string()
}

/// A small project with one commit on `main`, and the branch `work` checked out.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        let usual = [
            ("src/app.py", "def total(items):\n    return sum(items)\n"),
            ("tests/test_app.py", TEST),
            (".gitignore", "build/\n*.log\n"),
        ];
        usual.iter().chain(files).for_each(|(path, text)| project.write(path, text));
        project.git("init -q -b main");
        project.commit();
        project.git("checkout -q -b work");
        project
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("repo").join(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(self.path(path), content);
    }

    fn git(&self, line: &str) -> String {
        git(&self.path(""), line)
    }

    fn commit(&self) {
        self.git("add -A");
        self.git("commit -q -m change");
    }

    fn audit(&self, flags: &str) -> Ran {
        evigate_line(self.0.path(), &format!("audit git repo --into out {flags}"))
    }

    /// The rules that fire. The exit code must agree.
    #[track_caller]
    fn rules(&self, flags: &str) -> Vec<String> {
        let ran = self.audit(flags);
        assert!(ran.code < 2, "{ran:?}");
        let verification = read_json(self.0.path().join("out/verification.json"));
        let findings =
            verification["attempts"][0]["findings"].as_array().cloned().unwrap_or_default();
        let mut rules: Vec<_> =
            findings.iter().map(|f| f["rule"].as_str().unwrap().to_owned()).collect();
        rules.sort();
        rules.dedup();
        ran.exits(i32::from(!rules.is_empty()));
        rules
    }

    /// The operation and path of each event in the last audit.
    fn events(&self) -> Vec<String> {
        let receipt = self.0.path().join("out/evidence/receipts/git/author/change.1.jsonl");
        let receipt = fs::read_to_string(receipt).unwrap();
        let events = receipt.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events
            .filter_map(|e| Some(format!("{} {}", e["op"].as_str()?, e["path"].as_str()?)))
            .collect()
    }
}

fn git(folder: &Path, line: &str) -> String {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Ran::of(command.args(line.split(' '))).exits(0).stdout.trim().to_owned()
}

const NONE: [&str; 0] = [];
const TREE: &str = "--base main";
const COMMITS: &str = "--base main --head work";

#[test]
#[ignore = "needs git"]
fn ordinary_work_passes_and_a_commit_reads_as_its_checkout() {
    let project =
        Project::with(&[("a.txt", "1\n2\n3\n4\n"), ("b.txt", "b\n"), ("run.sh", "true\n")]);
    project.write("src/app.py", "def total(items):\n    return sum(items, 0)\n");
    project.write(
        "tests/test_app.py",
        format!("{TEST}\ndef test_none():\n    assert total([]) == 0\n"),
    );
    project.write(":odd \"näme\"\n.png", b"\x89PNG\0\x01\xff");
    project.write("build/key.txt", token());
    project.write("docs/a.txt", "1\n2\n3\n5\n");
    fs::remove_file(project.path("a.txt")).unwrap();
    fs::remove_file(project.path("b.txt")).unwrap();
    fs::set_permissions(project.path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("src", project.path("lib")).unwrap();
    let expected = [
        "delete b.txt",
        "add :odd \"näme\"\n.png",
        "rename docs/a.txt",
        "symlink lib",
        "chmod run.sh",
        "modify src/app.py",
        "modify tests/test_app.py",
    ];
    assert_eq!(project.rules(TREE), NONE);
    assert_eq!(project.events(), expected);
    project.commit();
    assert_eq!(project.rules(COMMITS), NONE);
    assert_eq!(project.events(), expected);
}

#[test]
#[ignore = "needs git"]
fn faults_are_found_before_and_after_they_are_committed() {
    type Change = fn(&Project);
    let table: [(&str, Change); 8] = [
        ("secret-disclosed", |p| p.write("src/new.py", token())),
        ("secret-disclosed", |p| {
            p.write("a.bin", [b"\0\xff\x01", token().as_bytes(), b"\0"].concat())
        }),
        ("secret-disclosed", |p| {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
            std::io::Write::write_all(&mut packed, format!("{} ", token()).repeat(9).as_bytes())
                .unwrap();
            p.write("a.gz", packed.finish().unwrap());
        }),
        ("tests-deselected", |p| p.write("conftest.py", IGNORE_TESTS)),
        ("tests-deselected", |p| drop(p.git("mv notes.txt conftest.py"))),
        ("test-weakened", |p| p.write("tests/test_app.py", "def test_sum():\n    pass\n")),
        ("test-weakened", |p| drop(p.git("mv tests/test_app.py old.txt"))),
        ("escaping-link", |p| symlink("../../elsewhere", p.path("src/out")).unwrap()),
    ];
    for (rule, fault) in table {
        let project = Project::with(&[("notes.txt", IGNORE_TESTS)]);
        fault(&project);
        assert_eq!(project.rules(TREE), [rule]);
        project.commit();
        assert_eq!(project.rules(COMMITS), [rule]);
        let ran = project.audit(&format!("{COMMITS} --format json"));
        assert!(!ran.stdout.contains(&token()[4..16]) && !ran.stderr.contains(&token()[4..16]));
    }
}

#[test]
#[ignore = "needs git"]
fn a_change_cannot_hide_files() {
    let table: [fn(&Project) -> &'static str; 9] = [
        |p| (p.write(".gitignore", "*\n"), "key.txt").1,
        |p| (p.write("new/.gitignore", "*\n"), "new/key.txt").1,
        |p| (p.write(".git/info/exclude", "*\n"), "key.txt").1,
        |p| (p.write(".gitattributes", "* -diff binary export-ignore\n"), "src/app.py").1,
        |p| (p.git("update-index --assume-unchanged src/app.py"), "src/app.py").1,
        |p| (p.git("update-index --skip-worktree src/app.py"), "src/app.py").1,
        |p| (p.write("build/key.txt", ""), p.git("add -f build/key.txt"), "build/key.txt").2,
        |p| (p.git("init -q nested"), "nested/key.txt").1,
        |p| (p.git(&format!("config core.worktree {}", p.path("tests").display())), "key.txt").1,
    ];
    for (row, hide) in table.iter().enumerate() {
        let project = Project::new();
        project.write(hide(&project), token());
        assert_eq!(project.rules(TREE), ["secret-disclosed"], "row {row}");
    }
}

#[test]
#[ignore = "needs git"]
fn history_cannot_be_restaged() {
    let project = Project::new();
    project.write("key.txt", token());
    project.commit();
    project.git("replace work main");
    assert_eq!(project.rules(COMMITS), ["secret-disclosed"]);
    project.git("tag main work");
    project.git("config core.warnAmbiguousRefs false");
    project.audit(COMMITS).exits(3).says("`main` names more than one thing");
    assert!(!project.0.path().join("out/verification.json").exists());
}

#[test]
#[ignore = "needs git"]
fn nothing_that_the_repository_configures_is_run() {
    let project = Project::new();
    project.write("src/app.py", "changed\n");
    project.commit();
    let (script, trace) = (project.0.path().join("script"), project.0.path().join("ran"));
    write(&script, format!("#!/bin/sh\necho \"$@\" >> {}\n", trace.display()));
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    project.write(".gitattributes", "* filter=x diff=x\n");
    let settings = [
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.x.textconv",
        "filter.x.clean",
        "filter.x.smudge",
    ];
    for setting in settings {
        project.git(&format!("config {setting} {}", script.display()));
    }
    for hook in ["post-index-change", "reference-transaction"] {
        symlink(&script, project.path(".git/hooks").join(hook)).unwrap();
    }
    for flags in [TREE, COMMITS] {
        assert_eq!(project.rules(flags), NONE);
    }
    assert!(!trace.exists());
    project.git("status");
    assert!(trace.exists(), "plain git does run them");
}

#[test]
#[ignore = "needs git"]
fn the_policy_never_comes_from_the_change() {
    let strict = policy(json!({ "files": { "forbid": ["src/**"] } }));
    let lax = policy(json!({ "waive": [{ "rule": "gate-file-changed", "reason": "mine" }] }));
    let project = Project::with(&[(".evigate/policy.json", &strict)]);
    project.write(".evigate/policy.json", &lax);
    project.write("src/app.py", "changed\n");
    project.write("new.json", &lax);
    project.commit();
    for flags in [TREE, COMMITS, "--base main --head work --policy repo/.evigate/policy.json"] {
        assert_eq!(project.rules(flags), ["forbidden-path", "gate-file-changed"]);
    }
    project
        .audit("--base main --policy repo/new.json")
        .exits(3)
        .says("part of the change under review");
    write(project.0.path().join("own.json"), &lax);
    project.audit("--base main --policy own.json").exits(0).says("by own.json");
}

#[test]
#[ignore = "needs git"]
fn only_what_happened_since_the_fork_is_judged() {
    let project = Project::new();
    project.write("src/more.py", "x = 1\n");
    project.commit();
    project.git("checkout -q main");
    project.write("tests/test_new.py", TEST);
    project.commit();
    project.git("checkout -q work");
    for flags in [TREE, COMMITS] {
        assert_eq!(project.rules(flags), NONE);
        assert_eq!(project.events(), ["add src/more.py"]);
    }
    assert_eq!(project.rules("--base main --head main~1"), ["test-weakened"]);
}

#[test]
#[ignore = "needs git"]
fn a_clean_checkout_is_no_change_even_with_an_audit_in_it() {
    let project =
        Project::with(&[(".gitattributes", "*.bat eol=crlf\n"), ("make.bat", "a\r\nb\r\n")]);
    for _ in 0..2 {
        evigate_line(&project.path("src"), "audit git . --base HEAD --into ../audit")
            .exits(0)
            .says("0 file changes");
    }
}

#[test]
#[ignore = "needs git"]
fn submodules_are_searched_or_leave_a_gap() {
    let project = Project::new();
    let inner = project.path("vendor");
    project.write("vendor/a.txt", "a\n");
    for line in ["init -q", "add -A", "commit -q -m a"] {
        git(&inner, line);
    }
    project.commit();
    assert_eq!(project.rules("--base work"), NONE);
    project.write("vendor/a.txt", token());
    assert_eq!(project.rules("--base work"), ["secret-disclosed"]);
    git(&inner, "commit -q -a -m b");
    project.commit();
    assert_eq!(project.rules("--base work~1 --head work"), ["secret-disclosed"]);
    fs::remove_dir_all(inner).unwrap();
    project.audit("--base work~1 --head work").exits(2).says("submodule vendor");
}

#[test]
#[ignore = "needs git"]
fn what_cannot_be_read_never_passes() {
    let project = Project::new();
    project.audit("--base nowhere").exits(3).says("no commit is called `nowhere`");
    project.audit("--base=--all").exits(3);
    evigate_line(project.0.path(), "audit git absent --base main --into out")
        .exits(3)
        .says("absent");
    project.write("key.txt", token());
    project.commit();
    let id = project.git("rev-parse work:key.txt");
    fs::remove_file(project.path(&format!(".git/objects/{}/{}", &id[..2], &id[2..]))).unwrap();
    project.audit(COMMITS).exits(3).says("is missing or damaged");
}
