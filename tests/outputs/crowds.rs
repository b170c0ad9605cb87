//! The server among idle and slow clients.

use std::net::SocketAddr;
use std::time::Duration;

use crate::http::{Agent, Client, METRICS};

const REPORT: &str = "/api/v1/report";

async fn crowd(address: SocketAddr, size: usize, sends: &str) -> Vec<Client> {
    let mut clients = Vec::new();
    for _ in 0..size {
        let mut client = Client::connect(address).await;
        client.send(sends).await;
        if sends.ends_with("\r\n\r\n") {
            client.head().await;
        }
        clients.push(client);
    }
    clients
}

fn enlarge_report(agent: &Agent) {
    agent.change(|state| state.report.as_mut().unwrap().warnings = vec!["x".repeat(600 << 10)]);
}

async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
    tokio::time::sleep(Duration::from_millis(5)).await;
}

#[tokio::test]
async fn the_oldest_of_64_gives_way() {
    let address = Agent::start().1;
    let mut clients = crowd(address, 65, "").await;
    clients[0].closed().await;
    for client in &mut clients[1..] {
        assert_eq!(client.get("/healthz").await.status, 200);
    }
}

#[tokio::test]
async fn silent_crowds_spare_a_kept_connection_and_a_request_in_progress() {
    for sends in ["", "GET /metrics HTTP/1.1\r\nHost: slo"] {
        let (agent, address) = Agent::start();
        let mut kept = Client::connect(address).await;
        kept.get("/metrics").await;
        agent.change(|state| state.metrics_wait = true);
        let mut waiting = Client::connect(address).await;
        waiting.ask("GET", "/metrics", "").await;
        agent.0.subscribe().wait_for(|state| state.asked == 2).await.unwrap();

        let mut clients = crowd(address, 300, sends).await;
        clients[200].closed().await;
        agent.change(|state| state.metrics_wait = false);
        assert_eq!(waiting.reply().await.text(), METRICS);
        assert_eq!(kept.get("/metrics").await.text(), METRICS);
        assert_eq!(Client::connect(address).await.get("/metrics").await.text(), METRICS);
    }
}

#[tokio::test]
async fn a_crowd_that_keeps_alive_spares_a_newcomer_and_a_response_being_read() {
    let (agent, address) = Agent::start();
    enlarge_report(&agent);
    let mut newcomer = Client::connect(address).await;
    let mut reader = Client::connect(address).await;
    reader.ask("GET", REPORT, "").await;
    let head = reader.head().await;

    let mut clients = crowd(address, 200, "GET /healthz HTTP/1.1\r\n\r\n").await;
    clients[100].closed().await;
    assert_eq!(newcomer.get("/metrics").await.text(), METRICS);
    assert!(reader.body(head).await.text().ends_with("}\n"));
}

#[tokio::test]
async fn slow_readers_share_a_large_report_and_spare_the_scraper() {
    let (agent, address) = Agent::start();
    enlarge_report(&agent);
    let mut scraper = Client::connect(address).await;
    scraper.get("/healthz").await;
    let _clients = crowd(address, 60, "GET /api/v1/report HTTP/1.1\r\n\r\n").await;
    assert_eq!(agent.0.borrow().asked, 2, "two copies are all that is held");

    let _more = crowd(address, 140, "GET /api/v1/report HTTP/1.1\r\n\r\n").await;
    assert_eq!(scraper.get("/metrics").await.text(), METRICS);
    agent.change(|state| state.report.as_mut().unwrap().node = "renamed".into());
    skip(16).await;
    assert!(scraper.get(REPORT).await.text().contains("renamed"), "sharing ends with the readers");
}

#[tokio::test]
async fn each_stage_has_a_deadline() {
    let (agent, address) = Agent::start();
    enlarge_report(&agent);
    let mut trickling = Client::connect(address).await;
    let mut stalled = Client::connect(address).await;
    stalled.ask("GET", REPORT, "").await;
    stalled.head().await;
    let mut kept = Client::connect(address).await;
    kept.get("/metrics").await;

    trickling.send("GET / HT").await;
    skip(11).await;
    trickling.closed().await;
    skip(5).await;
    assert!(stalled.closed().await < 600 << 10);
    skip(60).await;
    assert_eq!(kept.get("/metrics").await.status, 200);
    skip(131).await;
    kept.closed().await;
}
