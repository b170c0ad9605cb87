//! A scraper's connection, and what it reads.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use crate::PATIENCE;

pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn send(&mut self, text: &str) -> io::Result<()> {
        self.0.get_mut().write_all(text.as_bytes())
    }

    /// The body of a 200 reply. The connection stays open.
    pub fn get(&mut self, path: &str) -> io::Result<String> {
        self.send(&format!("GET {path} HTTP/1.1\r\nHost: agent\r\n\r\n"))?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = String::new();
        self.0.by_ref().take(length.unwrap().parse().unwrap()).read_to_string(&mut body)?;
        if head.starts_with("HTTP/1.1 200") { Ok(body) } else { Err(io::Error::other(head)) }
    }
}

pub struct Metrics(pub String);

impl Metrics {
    /// The sum of the series of `egress_probe_NAME` with these labels. `None` if there is none.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<u64> {
        let start = format!("egress_probe_{name}{{");
        let has_labels = |line: &&str| {
            labels.iter().all(|(name, value)| line.contains(&format!("{name}=\"{value}\"")))
        };
        let series = self.0.lines().filter(|line| line.starts_with(&start)).filter(has_labels);
        let values = series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
        values.reduce(|sum, value| sum + value)
    }

    pub fn results(&self, target: &str) -> u64 {
        self.sum("results_total", &[("target", target)]).unwrap_or(0)
    }

    pub fn reload_succeeded(&self) -> bool {
        self.sum("config_last_reload_successful", &[]).unwrap() == 1
    }

    #[track_caller]
    pub fn assert_nothing_ever_failed(&self) {
        for status in ["failed", "degraded"] {
            assert_eq!(self.sum("results_total", &[("status", status)]), Some(0), "{}", self.0);
        }
    }
}
