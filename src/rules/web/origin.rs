//! Origins as a browser parses them, and patterns that match them.

use url::Url;

/// An origin, or with `*.` before its host every subdomain of one.
#[derive(Debug, Clone)]
pub struct OriginPattern {
    scheme: String,
    host: String,
    port: Option<u16>,
    subdomains: bool,
}

impl OriginPattern {
    pub fn parse(pattern: &str) -> Result<Self, String> {
        let plain = pattern.replacen("://*.", "://", 1);
        let url = Url::parse(&plain).map_err(|cause| format!("not an origin: {cause}"))?;
        let host = host_of(&url).ok_or("not an origin: it has no host")?.to_owned();
        let (scheme, port) = (url.scheme().to_owned(), url.port_or_known_default());
        Ok(Self { scheme, host, port, subdomains: plain != pattern })
    }

    pub fn matches(&self, url: &Url) -> bool {
        let rest = host_of(url).and_then(|host| host.strip_suffix(&self.host));
        url.scheme() == self.scheme
            && url.port_or_known_default() == self.port
            && rest.is_some_and(
                |rest| if self.subdomains { rest.ends_with('.') } else { rest.is_empty() },
            )
    }
}

fn host_of(url: &Url) -> Option<&str> {
    url.host_str().map(|host| host.strip_suffix('.').unwrap_or(host))
}
