//! The resolv.conf format.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::path::Path;

use crate::input::InputError;
use crate::text::excerpt;

pub(super) const PORT: u16 = 53;
/// Every client reads this many, and the kubelet writes no more.
pub(super) const MAX_NAMESERVERS: usize = 3;
/// Several times as many as the clients know.
const MAX_OPTIONS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResolvConf {
    pub nameservers: Vec<SocketAddr>,
    /// Without final dots.
    pub search: Vec<String>,
    /// As the file spells them: `ndots:2`, `edns0`.
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ResolvConfError {
    pub line: Option<usize>,
    message: String,
}

impl ResolvConfError {
    pub fn in_file(&self, path: &Path) -> InputError {
        match self.line {
            Some(line) => InputError::at_line(path, line, self),
            None => InputError::in_file(path, self),
        }
    }
}

impl ResolvConf {
    /// Reads the file as a client does.
    pub fn parse(text: &str) -> Result<Self, ResolvConfError> {
        Self::parse_with(text, &["search", "domain"])
    }

    /// Reads a node's file as the kubelet does, which ignores `domain`.
    pub fn parse_as_kubelet(text: &str) -> Result<Self, ResolvConfError> {
        Self::parse_with(text, &["search"])
    }

    fn parse_with(text: &str, search_keywords: &[&str]) -> Result<Self, ResolvConfError> {
        let mut conf = Self::default();
        for (line, number) in text.trim_start_matches('\u{FEFF}').lines().zip(1..) {
            let at_line = |message| ResolvConfError { line: Some(number), message };
            let mut words = line.split(['#', ';']).next().unwrap_or_default().split_whitespace();
            match words.next() {
                Some("nameserver") => {
                    conf.nameservers.push(nameserver(words.next()).map_err(at_line)?);
                }
                Some("options") => words.for_each(|option| conf.set_option(option)),
                Some(keyword) if search_keywords.contains(&keyword) => {
                    let most = if keyword == "domain" { 1 } else { usize::MAX };
                    conf.search = search_list(words.take(most)).map_err(at_line)?;
                }
                _ => {}
            }
        }
        if conf.nameservers.is_empty() {
            let message = "it names no nameserver; add a line such as `nameserver 10.0.0.2`".into();
            return Err(ResolvConfError { line: None, message });
        }
        Ok(conf)
    }

    /// Replaces the option of the same name, or adds it.
    pub(super) fn set_option(&mut self, option: &str) {
        let name = split_option(option).0;
        if let Some(known) = self.options.iter_mut().find(|known| split_option(known).0 == name) {
            option.clone_into(known);
        } else if self.options.len() < MAX_OPTIONS && is_plain(option) {
            self.options.push(option.into());
        }
    }

    /// The cluster's domain, if this is the file of a ClusterFirst pod.
    pub fn cluster_domain(&self) -> Option<&str> {
        let domains = || self.search.iter();
        domains()
            .find_map(|domain| domain.strip_prefix("svc."))
            .or_else(|| domains().find_map(|domain| Some(domain.split_once(".svc.")?.1)))
    }
}

/// The file as the kubelet writes it.
impl fmt::Display for ResolvConf {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.search.is_empty() {
            writeln!(formatter, "search {}", self.search.join(" "))?;
        }
        for server in &self.nameservers {
            match server.port() {
                PORT => writeln!(formatter, "nameserver {}", server.ip())?,
                _ => writeln!(formatter, "nameserver {server}")?,
            }
        }
        if !self.options.is_empty() {
            writeln!(formatter, "options {}", self.options.join(" "))?;
        }
        Ok(())
    }
}

/// The name and the value, which is empty for a flag.
pub(super) fn split_option(option: &str) -> (&str, &str) {
    option.split_once(':').unwrap_or((option, ""))
}

fn is_plain(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_graphic())
}

fn nameserver(word: Option<&str>) -> Result<SocketAddr, String> {
    const MEND: &str = "write one such as 10.0.0.2, or with a port, 10.0.0.2:53 or [fd00::2]:53";
    let word = word.ok_or_else(|| format!("`nameserver` has no address; {MEND}"))?;
    let with_port = word.parse::<SocketAddr>().ok().filter(|server| server.port() != 0);
    with_port
        .or_else(|| Some((word.parse::<IpAddr>().ok()?, PORT).into()))
        .or_else(|| link_local(word))
        .ok_or_else(|| format!("the nameserver `{}` is not an IP address; {MEND}", excerpt(word)))
}

/// `fe80::1%eth0`. An interface that is not there leaves the server unreachable, as for a client.
fn link_local(word: &str) -> Option<SocketAddr> {
    let (address, interface) = word.split_once('%').filter(|(_, name)| !name.contains('/'))?;
    let address: Ipv6Addr = address.parse().ok()?;
    let index = interface.parse().ok().or_else(|| {
        let index = std::fs::read_to_string(format!("/sys/class/net/{interface}/ifindex")).ok()?;
        index.trim().parse().ok()
    });
    Some(SocketAddrV6::new(address, PORT, 0, index.unwrap_or(0)).into())
}

fn search_list<'a>(words: impl Iterator<Item = &'a str>) -> Result<Vec<String>, String> {
    let checked = |domain: &str| {
        is_plain(domain).then(|| domain.to_owned()).ok_or_else(|| {
            format!("the search domain `{}` is not plain ASCII; retype it", excerpt(domain))
        })
    };
    words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty())
        .map(checked)
        .collect()
}
