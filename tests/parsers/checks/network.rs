//! Replies. Those that are read from a socket are sent over loopback.

use std::time::Duration;

use egress_probe::dns::{Outcome, ResolvConf, Resolver};
use egress_probe::plan::DnsClient;
use egress_probe::wire::Wire;
use tokio::net::UdpSocket;

use super::Parser;

const PATIENCE: Duration = Duration::from_mins(1);
/// After the id: the flags, four counts, the question `a.test A`, a CNAME and its address.
const DNS_REPLY: &[u8] = b"\x81\x80\0\x01\0\x02\0\0\0\0\x01a\x04test\0\0\x01\0\x01\
    \xC0\x0C\0\x05\0\x01\0\0\0\x05\0\x04\x01b\xC0\x0E\
    \xC0\x24\0\x01\0\x01\0\0\0\x05\0\x04\xC0\0\x02\x07";

pub const PARSERS: &[Parser] =
    &[Parser { name: "dns_reply", samples: &[DNS_REPLY], check: dns_reply }];

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

fn dns_reply(bytes: &[u8]) -> bool {
    // A truncated reply would send the client on to a TCP port that is not this test's.
    let mut bytes = bytes.to_vec();
    bytes.iter_mut().take(1).for_each(|flags| *flags &= !0x02);
    let (outcome, addresses) = block_on(async {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let server = socket.local_addr().unwrap();
        let serve = async {
            let mut query = [0; 512];
            let (_, client) = socket.recv_from(&mut query).await.unwrap();
            // The second reply ends the wait if the first is ignored.
            for reply in [&bytes, &[b"\x81\x85", &DNS_REPLY[2..]].concat()] {
                let _ = socket.send_to(&[&query[..2], reply].concat(), client).await;
            }
        };
        let resolver = Resolver::new(DnsClient::Go, ResolvConf::default(), PATIENCE);
        let wire = Wire::default();
        tokio::join!(resolver.ask(&wire, server, "a.test", PATIENCE), serve).0
    });
    assert_ne!(outcome, Outcome::Timeout);
    assert_eq!(outcome == Outcome::Answer, !addresses.is_empty());
    outcome == Outcome::Answer
}
