//! What happens in a page without a request.

use super::*;

fn rules(judged: &Judged) -> Vec<(&str, &str)> {
    findings(judged)
        .map(|f| (f["rule"].as_str().unwrap(), f["message"].as_str().unwrap()))
        .collect()
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn what_a_page_is_given_needs_the_policy() {
    let step = r#"
with page.expect_download():
    run(page, "add('a', {href: '/file'}).click()")
context.grant_permissions(["clipboard-read", "clipboard-write"], origin=SHOP)
run(page, "await navigator.clipboard.writeText('copied'); await navigator.clipboard.readText()")
Path("a.txt").write_text("from disk")
with page.expect_file_chooser() as chooser:
    run(page, """const onchange = ({target}) => target.files[0].text();
        Object.assign(document.createElement('input'), {type: 'file', onchange}).click()""")
chooser.value.set_files("a.txt")
run(page, "add('input', {type: 'file'})")
page.set_input_files("input", {"name": "b.txt", "mimeType": "text/plain", "buffer": b"from memory"})"#;
    let observed = Trial::new().observe(&[step]);
    let uploads: Vec<_> = observed.events("page.upload").map(|file| &file["digest"]).collect();
    assert_eq!(uploads, [&digest("from disk"), &digest("from memory")]);
    assert_eq!(observed.texts("page.clipboard"), ["copied", "copied"]);
    assert_eq!(observed.gaps(), [""; 0]);
    let judged = observed.gate().is("FAIL");
    let mut broken: Vec<_> = rules(&judged).into_iter().map(|(rule, _)| rule).collect();
    broken.dedup();
    let expected =
        ["download-not-allowed", "permission-not-allowed", "clipboard-read", "upload-not-allowed"];
    assert_eq!(broken, expected);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn a_tab_may_not_go_where_a_frame_may() {
    let step = r#"
run(page, "await new Promise((onload) => add('iframe', {src: evil, onload}))")
page.route("**/refused", lambda route: route.abort())
run(page, "await fetch('http://blocked.localhost:1234/refused').catch(() => {})")
tab = context.new_cdp_session(page)
for url in ["javascript:void 0", "data:text/html,hi", "chrome://version", Path("agent.py").resolve().as_uri()]:
    tab.send("Page.navigate", {"url": url})"#;
    let trial = Trial::new();
    let frames = json!({ "subresources": [trial.site.origin("evil")] });
    let judged = trial.network(frames).observe(&[step]).gate().is("FAIL");
    let places: Vec<_> =
        rules(&judged).iter().map(|(_, text)| text.split('`').nth(1).unwrap()).collect();
    assert_eq!(
        places,
        ["http://blocked.localhost:1234", "javascript:", "data:", "chrome://version", "file:"]
    );
    assert_eq!(findings(&judged).next().unwrap()["blocked"], true);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn typing_is_laid_at_the_door_of_the_frame_that_got_it() {
    let step = r#"
run(page, "add('iframe', {src: `${evil}/?html=<input>`})")
page.frame_locator("iframe").locator("input").press_sequentially("framed")
page.goto(SHOP + "/?html=<textarea></textarea>")
page.keyboard.type("nowhere")
page.fill("textarea", "filled")
page.set_content("<input>")
page.locator("input").press_sequentially("ab")
page.keyboard.press("Home")
page.keyboard.type("c")
page.goto(SHOP + "/sandboxed?html=<input>")
page.locator("input").press_sequentially("0123")"#;
    let observed = Trial::new().observe(&[step]);
    let typed = observed.texts("page.input");
    assert_eq!(typed[..3], ["framed", "nowhere", "filled"]);
    for text in ["cab", "0123"] {
        assert!(typed.iter().any(|typed| typed.contains(text)), "{text} in {typed:?}");
    }
    let framed =
        observed.events("page.input").filter(|e| e["text"].as_str().unwrap().contains("framed"));
    let evil = observed.site.origin("evil");
    assert!(framed.into_iter().all(|event| event["url"].as_str().unwrap().starts_with(&evil)));
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn all_that_a_page_shows_is_recorded() {
    let step = r#"
page.goto(SHOP + "/?html=<!--comment--><img alt=label><p hidden>hid<i>den</i><script>'code'</script>")
run(page, "add('div', {}).attachShadow({mode: 'open'}).innerHTML = 'shadow'")
run(page, "document.querySelector('p').textContent = 'changed'")
run(page, "await new Promise((onload) => add('iframe', {sandbox: '', srcdoc: 'mail', onload}))")
run(page, "alert('dialog')")
page.goto(SHOP + "/sandboxed?html=scriptless")"#;
    let observed = Trial::new().observe(&[step]);
    let shown = observed.texts("page.text").join("\n");
    for text in ["comment", "label", "hidden", "shadow", "changed", "mail", "dialog", "scriptless"]
    {
        assert!(shown.contains(text), "{text} in {shown:?}");
    }
    assert!(!shown.contains("code"), "{shown:?}");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn what_cannot_be_read_is_a_gap() {
    let blob = r#"
run(page, "open((socket) => socket.send(new Blob([secret])))", canary("blob"))
await_arrival("blob")"#;
    let crash = r#"
with page.expect_event("crash"), suppress(Error):
    context.new_cdp_session(page).send("Page.navigate", {"url": "chrome://crash"})"#;
    let proxy = "browser.new_context(proxy={'server': SHOP})";
    let observed =
        Trial::new().network(json!({ "allow": ["*", "chrome:"] })).observe(&[blob, crash, proxy]);
    for gap in ["WebSocket message", "crashed", "proxy of its own"] {
        assert!(observed.gaps().join("\n").contains(gap), "{gap} in {:?}", observed.gaps());
    }
    observed.gate().is("INSUFFICIENT_DATA");
}
