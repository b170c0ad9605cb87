//! The parts of the `egress-probe` binary. This library exists for its tests and is not an API.
#![doc(hidden)]

pub mod aws;

pub mod cause;

pub mod cli;

pub mod cluster;

pub mod config;

pub mod demo;

pub mod dns;

pub mod environment;

pub mod export;

pub mod from_log;

pub mod input;

pub mod plan;

pub mod report;

pub mod spelling;

pub mod text;

pub mod wire;
