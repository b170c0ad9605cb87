//! The real binary, in the pod's namespace. All that it says is searched for secrets.

use std::fs::{self, File};
use std::process::Child;
use std::time::{Duration, Instant};

use egress_probe::demo::http::PRIVATE_TEXT;
use egress_probe::demo::scene::ROLE_ARN;
use egress_probe::demo::sts::TOKEN_SIGNATURE;
use rustix::process::{Pid, Signal, kill_process};

use crate::scenario::Scenario;
use crate::{BINARY, Result, ensure, http, kubernetes, network};

pub const PATIENCE: Duration = Duration::from_mins(1);
const PAUSE: Duration = Duration::from_millis(150);
/// How the header of every token begins. The signature alone would miss one that was cut short.
const TOKEN_HEADER: &str = "eyJhbGci";

pub struct Agent<'a> {
    scenario: &'a Scenario,
    child: Child,
}

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Agent<'a> {
    pub fn start(scenario: &'a Scenario, arguments: &[&str]) -> Result<Self> {
        let mut command = network::inside("pod");
        command.arg(BINARY).args(arguments).args(["--config", "/run/lab/config.yaml"]);
        command.args(["--log-format", "json", "--log-level", "trace"]);
        command.envs([
            ("NODE_NAME", "node-a"),
            ("NODE_ZONE", "eu-central-1a"),
            ("AWS_CA_BUNDLE", "/run/lab/root.pem"),
        ]);
        if scenario.service_account.is_some() {
            command.env("AWS_ROLE_ARN", ROLE_ARN);
            command.env("AWS_WEB_IDENTITY_TOKEN_FILE", "/run/lab/token");
        }
        if scenario.kube_dns.is_some() {
            command.envs(kubernetes::VARIABLES);
        }
        if let Some(log) = &scenario.log {
            fs::write("stdin", log)?;
            command.args(["--from-log", "-"]).stdin(File::open("stdin")?);
        }
        command.envs(&scenario.env).stdout(File::create("stdout")?).stderr(File::create("stderr")?);
        Ok(Self { scenario, child: command.spawn()? })
    }

    pub fn await_serving(&mut self) -> Result {
        let serves = poll(|| {
            let has_ended = self.child.try_wait()?.is_some();
            Ok(has_ended.then_some(false).or_else(|| self.get("/readyz").ok().map(|_| true)))
        })?;
        let log = self.output()?.stderr;
        ensure(serves == Some(true), || format!("the agent does not serve:\n{log}"))
    }

    pub fn output(&self) -> Result<Output> {
        Ok(Output {
            stdout: self.without_secrets("standard output", read_lossily("stdout")?)?,
            stderr: self.without_secrets("the log", read_lossily("stderr")?)?,
        })
    }

    pub fn get(&self, path: &str) -> Result<String> {
        self.without_secrets(path, http::get(network::AGENT, path)?)
    }

    pub fn finish(mut self) -> Result<(i32, Output)> {
        let status = poll(|| Ok(self.child.try_wait()?))?.ok_or("the agent did not end")?;
        let output = self.output()?;
        let exit = status.code().ok_or_else(|| format!("{status}:\n{}", output.stderr))?;
        Ok((exit, output))
    }

    pub fn terminate(self) -> Result<(i32, Output)> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        self.finish()
    }

    fn without_secrets(&self, place: &str, text: String) -> Result<String> {
        let own = self.scenario.secrets.iter().map(String::as_str);
        for secret in own.chain([TOKEN_HEADER, TOKEN_SIGNATURE, PRIVATE_TEXT]) {
            let leak = text.lines().find(|line| line.contains(secret));
            ensure(leak.is_none(), || format!("{place} holds the secret {secret}: {leak:?}"))?;
        }
        Ok(text)
    }
}

/// The file may be growing, and end inside a character.
fn read_lossily(file: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(file)?).into_owned())
}

/// Tries until there is a value or an error. `None` means that patience ran out.
pub fn poll<T>(mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(value) = attempt()? {
            return Ok(Some(value));
        }
        std::thread::sleep(PAUSE);
    }
    Ok(None)
}
