//! The outputs. Each renders the same report.

pub mod log;
pub mod metrics;
mod page;
pub mod server;
mod summary;
pub mod terminal;
