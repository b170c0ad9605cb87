//! Just enough of an HTTP client.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::{Result, ensure};

/// The body of a 200 reply. HTTP/1.0 keeps it from being chunked.
pub fn get(address: &str, path: &str) -> Result<String> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or("the reply has no head")?;
    ensure(head.split(' ').nth(1) == Some("200"), || format!("GET {path}: {reply}"))?;
    Ok(body.to_owned())
}
