//! Finding the cluster as kubectl does.

use std::io::ErrorKind;
use std::path::Path;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::ApiError;
use crate::input::InputError;
use crate::text;

pub async fn client(
    file: Option<&Path>,
    context: Option<&str>,
) -> Result<kube::Client, InputError> {
    let shown = file.unwrap_or(Path::new("kubeconfig"));
    let mut config = match file.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        Ok(kubeconfig) => select(kubeconfig, context, shown).await?,
        Err(error) if file.is_none() && context.is_none() && is_absent(&error) => {
            kube::Config::incluster().map_err(|_| unreadable(&error, shown))?
        }
        Err(error) => return Err(unreadable(&error, shown)),
    };
    // kube would repeat a 503 for minutes, and that is how the proxy reports a dead agent.
    config.default_retry = false;
    kube::Client::try_from(config)
        .map_err(|error| InputError::in_file(shown, ApiError::from(error)))
}

async fn select(
    kubeconfig: Kubeconfig,
    context: Option<&str>,
    shown: &Path,
) -> Result<kube::Config, InputError> {
    let names = text::list(kubeconfig.contexts.iter().map(|context| &context.name), 10);
    let choice =
        if names.is_empty() { "it has none".into() } else { format!("give --context: {names}") };
    let options = KubeConfigOptions { context: context.map(Into::into), ..Default::default() };
    kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| match error {
        KubeconfigError::CurrentContextNotSet => {
            InputError::in_file(shown, format!("no context is current; {choice}"))
        }
        KubeconfigError::LoadContext(name) => {
            InputError::in_file(shown, format!("there is no context \"{name}\"; {choice}"))
        }
        other => InputError::in_file(shown, other),
    })
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(error, _) => error.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}

fn unreadable(error: &KubeconfigError, shown: &Path) -> InputError {
    const MEND: &str = "give --kubeconfig, or set KUBECONFIG";
    match error {
        KubeconfigError::ReadConfig(error, path) => {
            InputError::in_file(path, format!("cannot read this kubeconfig: {error}; {MEND}"))
        }
        KubeconfigError::FindPath => InputError::new(format!("there is no kubeconfig; {MEND}")),
        // The parser's own message quotes the lines nearby, which may hold a token.
        KubeconfigError::Parse(error) => {
            let place = error.location().map(|at| format!("line {}: ", at.line()));
            let message = "this is not a valid kubeconfig; `kubectl config view` says why";
            InputError::in_file(shown, format!("{}{message}", place.unwrap_or_default()))
        }
        other => InputError::in_file(shown, other),
    }
}
