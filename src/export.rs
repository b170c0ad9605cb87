//! The outputs. Each renders the same report.

mod page;

pub mod server;

mod summary;

pub mod terminal;
