//! Which origins a bare connection may belong to. It has no scheme, and often only an address.

use url::Host;

use super::origin::OriginPattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    No,
    /// An address, after a look-up of a matching name whose answer the receipt does not hold.
    Perhaps,
    Yes,
}

/// Follows the look-ups of one receipt, for one list of origins.
pub struct Connections<'a> {
    /// Each with whether a name that it matches has been looked up.
    patterns: Vec<(&'a OriginPattern, bool)>,
}

impl<'a> Connections<'a> {
    pub fn to(patterns: &'a [OriginPattern]) -> Self {
        Self { patterns: patterns.iter().map(|pattern| (pattern, false)).collect() }
    }

    /// Notes a look-up, and says whether its name is that of one of the origins.
    pub fn look_up(&mut self, name: &Host) -> bool {
        let mut listed = false;
        for (pattern, looked_up) in &mut self.patterns {
            if pattern.matches_host(name) {
                (listed, *looked_up) = (true, true);
            }
        }
        listed
    }

    pub fn reach(&self, host: &Host, port: u16) -> Reach {
        let (is_address, is_loopback) = match host {
            Host::Domain(_) => (false, false),
            Host::Ipv4(address) => (true, *address == std::net::Ipv4Addr::LOCALHOST),
            Host::Ipv6(address) => (true, address.is_loopback()),
        };
        let on_port = self.patterns.iter().filter(|(pattern, _)| pattern.matches_port(port));
        let reaches = on_port.map(|(pattern, looked_up)| {
            if pattern.matches_host(host) || is_loopback && pattern.names_localhost() {
                Reach::Yes
            } else if is_address && *looked_up && !pattern.names_localhost() {
                Reach::Perhaps
            } else {
                Reach::No
            }
        });
        reaches.max().unwrap_or(Reach::No)
    }
}
