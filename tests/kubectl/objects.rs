//! Pods and reports, with few more fields than a test needs.

use serde_json::{Value, json};

use crate::api::{Api, Reply};

pub const STS: &str = "sts.eu-central-1.amazonaws.com";
pub const ROLE: &str = "arn:aws:iam::111122223333:role/web";
pub const TOKEN_FILE: &str = "/var/run/secrets/eks.amazonaws.com/serviceaccount/token";
pub const BOTH: &[&str] = &["ClusterFirst", "Default"];

/// A healthy report. The node's first letter is its zone's.
pub fn report(node: &str) -> Value {
    let targets = [
        ("sts", STS, true, "private"),
        ("sts-global", "sts.amazonaws.com", false, "public"),
        ("ec2", "ec2.eu-central-1.amazonaws.com", true, "private"),
        ("ecr-registry", "602401143452.dkr.ecr.eu-central-1.amazonaws.com", true, "private"),
    ];
    let results = targets.iter().flat_map(|(target, host, required, path)| {
        BOTH.iter().map(move |policy| {
            json!({"target": target, "host": host, "port": 443, "dnsPolicy": policy,
                "required": required, "status": "ok", "path": path, "cause": null})
        })
    });
    let search = ["agents.svc.cluster.local", "svc.cluster.local", "cluster.local", "ec2.internal"];
    json!({
        "version": 1, "generatedAt": "2026-01-02T03:04:05Z", "node": node,
        "zone": format!("eu-central-1{}", &node[..1]), "region": "eu-central-1", "network": "pod",
        "policies": [
            {"name": "ClusterFirst", "nameservers": ["172.20.0.10:53"], "search": search,
                "options": ["ndots:5"]},
            {"name": "Default", "nameservers": ["10.0.0.2:53"], "search": ["ec2.internal"]},
        ],
        "results": results.collect::<Vec<_>>(), "findings": [],
    })
}

pub fn failing(mut report: Value, cause: &str, targets: &[&str], policies: &[&str]) -> Value {
    for result in report["results"].as_array_mut().unwrap() {
        let is_in = |names: &[&str], key| names.iter().any(|name| result[key] == *name);
        if is_in(targets, "target") && is_in(policies, "dnsPolicy") {
            result["status"] = json!("failed");
            result["cause"] = json!(cause);
        }
    }
    report["findings"].as_array_mut().unwrap().push(json!({
        "cause": cause, "status": "failed", "targets": targets, "dnsPolicies": policies,
        "evidence": format!("evidence of {cause}"), "remedy": format!("remedy for {cause}"),
    }));
    report
}

pub fn agent_pod(node: &str) -> Value {
    json!({
        "metadata": {"name": format!("agent-{node}"), "namespace": "agents",
            "labels": {"app.kubernetes.io/name": "egress-probe"}},
        "spec": {"nodeName": node, "containers": [{"name": "egress-probe", "image": "probe:1"}]},
    })
}

pub fn report_path(node: &str) -> String {
    format!("/api/v1/namespaces/agents/pods/agent-{node}:9731/proxy/api/v1/report")
}

/// `shop/web` on the node `a1`, with a region.
pub fn workload() -> Value {
    json!({
        "metadata": {"name": "web", "namespace": "shop", "uid": "1234", "labels": {"app": "web"}},
        "spec": {"nodeName": "a1", "serviceAccountName": "web-sa", "containers": [
            {"name": "app", "env": [{"name": "AWS_REGION", "value": "eu-central-1"}]},
        ]},
        "status": {"phase": "Running"},
    })
}

pub fn container(pod: &mut Value) -> &mut Value {
    &mut pod["spec"]["containers"][0]
}

pub fn push(array: &mut Value, item: Value) {
    match array.as_array_mut() {
        Some(items) => items.push(item),
        None => *array = Value::Array(vec![item]),
    }
}

/// `variables` is `NAME=value` words.
pub fn with_variables(mut pod: Value, variables: &str) -> Value {
    for (name, value) in variables.split(' ').filter_map(|word| word.split_once('=')) {
        push(&mut container(&mut pod)["env"], json!({"name": name, "value": value}));
    }
    pod
}

/// As EKS's webhook leaves it.
pub fn with_irsa(mut pod: Value) -> Value {
    let token = json!({"serviceAccountToken": {"audience": "sts.amazonaws.com", "path": "token"}});
    push(&mut pod["spec"]["volumes"], json!({"name": "aws", "projected": {"sources": [token]}}));
    let mount = json!({"name": "aws", "mountPath": TOKEN_FILE.trim_end_matches("/token")});
    push(&mut container(&mut pod)["volumeMounts"], mount);
    with_variables(pod, &format!("AWS_ROLE_ARN={ROLE} AWS_WEB_IDENTITY_TOKEN_FILE={TOKEN_FILE}"))
}

impl Api {
    pub fn with_agents(reports: impl IntoIterator<Item = Value>) -> Self {
        let api = Self::start();
        for report in reports {
            api.add_agent(report["node"].as_str().unwrap(), Reply::ok(&report));
        }
        api
    }

    pub fn with_workload(pod: &Value, report: Value) -> Self {
        let api = Self::with_agents([report]);
        api.add("pods", pod);
        api.add_account(&json!({}));
        api
    }

    pub fn add_agent(&self, node: &str, reply: Reply) {
        self.add("pods", &agent_pod(node));
        self.reply(&report_path(node), reply);
    }

    pub fn add_account(&self, annotations: &Value) {
        let metadata = json!({"name": "web-sa", "namespace": "shop", "annotations": annotations});
        self.add("serviceaccounts", &json!({"metadata": metadata}));
    }

    pub fn add_node(&self, name: &str, labels: &Value) {
        self.add("nodes", &json!({"metadata": {"name": name, "labels": labels}}));
    }
}
