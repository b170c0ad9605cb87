//! A stand-in VPC, for the `demo` command and the fault lab.

pub mod certificates;
pub mod http;
pub mod loopback;
pub mod resolver;
pub mod scene;
pub mod server;
pub mod stage;
pub mod stand_ins;
pub mod sts;
pub mod vpc;
