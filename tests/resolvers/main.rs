//! The search walks on real sockets: against a table, against the real clients, and against bad replies.

mod bad_replies;
mod cases;
mod lookups;
mod nameserver;
mod real_clients;
mod simulation;
