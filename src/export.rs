//! The outputs. Each renders the same report.

pub mod server;

mod summary;

pub mod terminal;
