//! The terminal's text, the HTTP server on real sockets, and `check --from-log`.

mod crowds;
mod http;
mod log_reading;
mod routes;
mod terminal;

use egress_probe::report::Report;

/// A closed VPC with every status in it.
fn troubled() -> Report {
    serde_json::from_str(include_str!("troubled.json")).unwrap()
}
