//! The parts of the `egress-probe` binary. This library exists for its tests and is not an API.
#![doc(hidden)]

pub mod agent;
pub mod aws;
pub mod cause;
pub mod cli;
pub mod cluster;
pub mod config;
pub mod demo;
pub mod diagnose;
pub mod dns;
pub mod environment;
pub mod export;
pub mod from_log;
pub mod input;
pub mod plan;
pub mod probe;
pub mod report;
pub mod spelling;
pub mod text;
pub mod wire;

/// The same cases in every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(53), failure_persistence: None, ..Config::default() }
}
