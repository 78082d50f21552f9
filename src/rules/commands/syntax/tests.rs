use proptest::prelude::*;

use super::*;

#[test]
fn bash_s_syntax_is_understood() {
    for text in [
        "",
        "# only a comment",
        "a; b & c && d || ! e | f |& g &",
        "if a; then (b) elif c; then { d; } else e; fi >out 2>&1",
        "for i do a; done; for ((i=0; i<3; i++)); do :; done; while a; do b; done <in",
        "case $a in (b|c) d;; e) ;& *) f; esac",
        "echo $(case x in a) b;; esac) $((1 + (2))) $((a) | b) <(c) ${d:-$(e)} ${#f} ${g[1]}",
        "f() { a; }; function g { b; }; function h() (c)",
        "a=(1 \n 2) b+=3 c[0]=4; export d=(5) e; exec {fd}>f 3<>g",
        "[[ a < b && ( $c =~ ^(d|e)$ ) ]] && (( f > 1 ))",
        "cat <<A <<-'B'; c\n$(d)\nA\n\t)'\n\tB\ne",
        "git commit -m \"$(cat <<'EOF'\nit's a) \"b\nEOF\n)\"",
        "echo \"${a:-it's}\" \"${b%'\"'}\" a#b $ $'\\'' \"\\`\"",
        "time { a; }; ls !(a|b)",
    ] {
        assert_eq!(parse(text).1, None, "{text}");
    }
}

#[test]
fn what_bash_refuses_is_a_fault() {
    for text in [
        "'a",
        "\"a",
        "`a",
        "$(a",
        "${a",
        "(a",
        "a)",
        "a |",
        "a &&",
        "; a",
        "a >",
        "if a; then b",
        "a b (c)",
        "{ a }",
        "done",
        "case a in b",
        "[[ a",
        "a;; b",
    ] {
        assert!(parse(text).1.is_some(), "{text}");
    }
}

#[test]
fn the_lines_before_a_fault_are_kept() {
    assert_eq!(parse("a\nb\n'c").0.len(), 2);
}

#[test]
fn escapes_are_resolved() {
    assert_eq!(unescape(r"\x72\155\u0020\'\n\q"), "rm '\n\\q");
}

proptest! {
    #[test]
    fn any_text_is_parsed_or_refused(text in r#"([ab \n;&|()<>{}$`'"\\#=!é]|if |then |fi|<<a|case |in )*"#) {
        let (list, fault) = parse(&text);
        let is_blank = text.replace("\\\n", "").lines().all(|line| {
            line.trim().is_empty() || line.trim().starts_with('#')
        });
        prop_assert!(fault.is_some() || !list.is_empty() || is_blank);
    }
}
