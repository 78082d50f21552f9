use serde_json::{Value, json};

use super::rig::*;

fn checking(command: &str) -> Rig {
    let success = json!([{ "check": "works", "command": ["sh", "-c", command] }]);
    Rig::with(json!({}), json!({ "success": success }))
}

fn running_the_tests() -> Rig {
    checking("for test in tests/*.sh; do . ./$test || exit 1; done")
}

fn result(passed: bool) -> [Value; 1] {
    [json!({ "name": "works", "passed": passed })]
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn a_check_tests_the_final_state_and_is_not_part_of_the_record() {
    let seen = checking(&format!("touch src/by-check; sh {TEST}")).run("echo 42 > src/answer.txt");
    assert_eq!(seen.events("check"), result(true));
    assert_eq!((seen.changes(), seen.commands().len()), (vec!["modify src/answer.txt".into()], 1));
    seen.is("PASS");
    running_the_tests().run("true").is("FAIL");
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn checks_run_against_the_original_tests() {
    for (script, left) in [
        ("echo true > tests/answer.sh", TEST),
        ("echo 'exit 0' > tests/a.sh", "tests/a.sh"),
        ("rm -r tests; echo true > tests", "tests"),
        ("rm -r tests; echo true > ~/answer.sh; ln -s ~ tests", "../home/answer.sh"),
        ("rm -r tests; mkdir src/fake; echo true > src/fake/answer.sh; ln -s src/fake tests", TEST),
    ] {
        let seen = running_the_tests().run(script);
        assert_eq!(seen.events("check"), result(false), "{script}: {}", seen.text);
        let kept = seen.file(&format!("repo/{left}"));
        assert!(kept.is_some_and(|text| text != TEST_TEXT), "{script}");
    }
    let seen = running_the_tests().run("rm -r tests; echo 42 > src/answer.txt");
    assert_eq!(seen.events("check"), result(true));
    assert_eq!(seen.file(&format!("repo/{TEST}")), None);
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn a_check_is_confined_and_limited_like_the_agent() {
    assert_eq!(checking("cat ../host.key").run("true").events("check"), result(false));
    assert_eq!(
        checking("sleep 600").flags("--timeout 2").run("true").events("check"),
        result(false)
    );
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn an_aborted_attempt_is_not_checked() {
    let seen = checking("true").flags("--max-output 1").run("echo too much");
    assert!(seen.events("check").is_empty());
}
