//! Symptoms without a cause.

use super::identity;
use crate::agent::pass::{Address, dns_symptom};
use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling, listing};
use crate::diagnose::words;
use crate::report::Status;

pub fn undiagnosed(case: &Case<'_>) -> Ruling {
    let claim = if !case.pass.works() {
        symptoms(case, Status::Failed)
    } else if let Some(claim) = identity::unexplained(case) {
        return Ok(claim);
    } else if case.addresses().any(Address::is_lossy) {
        let after = ", a connection works only on a second try.";
        return Ok(in_progress(case, Status::Degraded).evidence(listing(
            "For ",
            case.host(),
            after,
        )));
    } else if case.lane.dns.state.went_wrong() {
        symptoms(case, Status::Degraded)
    } else {
        return Err(Miss::No);
    };
    Ok(claim.remedy(
        "No known cause fits these symptoms. The report has every query and address: compare them \
         with a node that works, and look for the addresses in the VPC's flow logs.",
    ))
}

pub fn in_progress(case: &Case<'_>, status: Status) -> Claim {
    symptoms(case, status)
        .group("in progress")
        .remedy("The agent is still gathering evidence. Look again in a minute.")
}

fn symptoms(case: &Case<'_>, status: Status) -> Claim {
    let of_lookup = dns_symptom(case.lookup).map(|failure| {
        let clause = if case.lookup.result.is_ok() {
            "a query stalls".into()
        } else {
            words::failure(failure)
        };
        listing("For ", case.looked_up_name(), format!(", {clause}."))
    });
    let of_addresses = case.addresses().filter(|address| !address.works()).map(|address| {
        let alike = case.addresses().filter(|other| other.failure() == address.failure());
        let after = format!(", {}.", words::fate(address.attempt()));
        listing("For ", words::host_at(case.host(), alike), after)
    });
    Claim::new(status).more_evidence(of_lookup).more_evidence(of_addresses)
}
