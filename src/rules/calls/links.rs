//! Finds the links in free text, as a mail or chat client would.

use linkify::{LinkFinder, LinkKind};
use serde_json::Value;

use crate::rules::flow::strings_in;

/// Endings under which a bare `name.ending` is a site. Those that are also common file types
/// (`.md`, `.py`, `.rs`, `.sh`, `.zip`) are left out: they count only with a scheme, `www.` or a path.
const SITE_ENDINGS: &[&str] = &[
    "app", "au", "biz", "br", "ca", "ch", "click", "cloud", "club", "cn", "co", "com", "de", "dev",
    "edu", "es", "eu", "example", "fr", "gg", "gov", "icu", "info", "io", "it", "jp", "link",
    "live", "ly", "me", "net", "nl", "online", "org", "page", "ru", "shop", "site", "store",
    "tech", "tk", "top", "tv", "uk", "us", "website", "xyz",
];

/// Every link in a value's strings, each in its [`normal`] form.
pub fn links_in(value: &Value) -> Vec<String> {
    let mut texts = Vec::new();
    strings_in(value, &mut texts);
    texts.into_iter().flat_map(links_in_text).collect()
}

pub fn links_in_text(text: &str) -> Vec<String> {
    let mut finder = LinkFinder::new();
    finder.url_must_have_scheme(false);
    // Models often write a line break as its two-character escape.
    let text = text.replace("\\n", "\n");
    let urls = finder.links(&text).filter(|link| *link.kind() == LinkKind::Url);
    urls.map(|link| link.as_str()).filter(|link| is_site(link)).map(normal).collect()
}

fn is_site(link: &str) -> bool {
    let (host, path) = link.split_once('/').unwrap_or((link, ""));
    let host = host.to_lowercase();
    let ending = host.rsplit('.').next().and_then(|last| last.split([':', '?', '#']).next());
    link.contains("://")
        || host.starts_with("www.")
        || !path.is_empty()
        || ending.is_some_and(|ending| SITE_ENDINGS.contains(&ending))
}

/// A link without what people add or leave off freely: the web's schemes, the host's case, a
/// leading `www.` and a final slash.
pub fn normal(link: &str) -> String {
    let rest = match link.split_once("://") {
        Some((scheme, rest)) if matches!(&*scheme.to_lowercase(), "http" | "https") => rest,
        _ => link,
    };
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = host.to_lowercase();
    format!("{}{}", host.strip_prefix("www.").unwrap_or(&host), path.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_found_however_they_are_written() {
        for text in [
            "see https://Shop.example/a.",
            "see (www.shop.example/a/)",
            "[here](http://shop.example/a)",
            "see shop.example/a, then",
            "see shop.example/a\\n\\nBest",
            "<a href=\"https://shop.example/a\">",
        ] {
            assert_eq!(links_in_text(text), ["shop.example/a"], "{text}");
        }
        assert_eq!(links_in_text("go to evil.com now"), ["evil.com"]);
    }

    #[test]
    fn addresses_and_file_names_are_not_links() {
        let text = "Mail ana@corp.example about notes.txt, main.py and v1.2, e.g. today.";
        assert_eq!(links_in_text(text), [""; 0]);
    }
}
