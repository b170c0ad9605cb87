//! A full, verified handshake with the hello that current Go sends.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::aws_lc_rs::{self, kx_group};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InvalidMessage, OtherError,
    RootCertStore, SignatureScheme,
};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::certificate::Certificate;
use super::connection::{Setback, Stream};
use crate::report::Reason;
use crate::text::excerpt;

static GROUPS: [&dyn SupportedKxGroup; 4] =
    [kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];

pub struct Tls {
    post_quantum: Result<Arc<ClientConfig>, String>,
    classical: Result<Arc<ClientConfig>, String>,
}

impl Tls {
    pub fn new(extra_roots: &[CertificateDer<'static>]) -> Self {
        let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
        roots.add_parsable_certificates(extra_roots.iter().cloned());
        let roots = Arc::new(roots);
        let config = |groups| config(roots.clone(), groups).map_err(|error| error.to_string());
        Self { post_quantum: config(&GROUPS), classical: config(&GROUPS[1..]) }
    }

    pub async fn handshake<S: Stream>(
        &self,
        stream: S,
        name: &str,
        classical: bool,
        speaks_http: bool,
    ) -> Result<Box<TlsStream<S>>, Setback> {
        let config = if classical { &self.classical } else { &self.post_quantum };
        let config = config.clone().map_err(|error| Setback::new(Reason::Local, error))?;
        let name = ServerName::try_from(name.to_owned())
            .map_err(|_| Setback::new(Reason::Other, "TLS does not allow this server name"))?;
        let protocols = if speaks_http { vec![b"http/1.1".to_vec()] } else { Vec::new() };
        let connector = TlsConnector::from(config);
        let connecting = Box::pin(connector.with_alpn(protocols).connect(name, stream));
        connecting.await.map(Box::new).map_err(|error| setback(&error))
    }
}

fn config(
    roots: Arc<RootCertStore>,
    groups: &[&'static dyn SupportedKxGroup],
) -> Result<Arc<ClientConfig>, Box<dyn std::error::Error>> {
    let provider =
        Arc::new(CryptoProvider { kx_groups: groups.to_vec(), ..aws_lc_rs::default_provider() });
    let verifier = WebPkiServerVerifier::builder_with_provider(roots, provider.clone()).build()?;
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(ExplainingVerifier(verifier)))
        .with_no_client_auth();
    // A resumed session skips the certificates, which are what a small MTU or a middlebox breaks.
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

/// Also for errors that TLS raises later, under the request.
pub fn setback(error: &io::Error) -> Setback {
    let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) else {
        return Setback::from_io(error);
    };
    if let Error::InvalidCertificate(CertificateError::Other(OtherError(inner))) = error
        && let Some(Rejected(setback)) = inner.downcast_ref()
    {
        return setback.clone();
    }
    match error {
        Error::AlertReceived(alert) => Setback::new(Reason::Alert, format!("TLS alert {alert:?}")),
        Error::InvalidMessage(
            InvalidMessage::InvalidContentType | InvalidMessage::UnknownProtocolVersion,
        ) => Reason::Malformed.into(),
        _ => Setback::new(Reason::Other, excerpt(&error.to_string())),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the certificate was rejected")]
struct Rejected(Setback);

/// Accepts exactly what rustls's verifier accepts, and keeps the chain that it rejects.
#[derive(Debug)]
struct ExplainingVerifier(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for ExplainingVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify_at = |time| self.0.verify_server_cert(leaf, others, name, ocsp, time);
        verify_at(now).map_err(|error| {
            let certificate = Certificate::read(leaf, others);
            let mut reason = reason_for(&error);
            // Dates are checked first, but renewing a certificate that nobody trusts mends nothing.
            if reason == Reason::ExpiredCertificate
                && let Some(start) = certificate.as_ref().map(|found| found.not_before.as_second())
                && let Ok(start) = u64::try_from(start).map(Duration::from_secs)
                && let Err(error) = verify_at(UnixTime::since_unix_epoch(start))
                && reason_for(&error) == Reason::UntrustedCertificate
            {
                reason = Reason::UntrustedCertificate;
            }
            let certificate = certificate.map(Box::new);
            let rejected = Rejected(Setback { certificate, ..reason.into() });
            CertificateError::Other(OtherError(Arc::new(rejected))).into()
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}

fn reason_for(error: &Error) -> Reason {
    use CertificateError as Why;
    match error {
        Error::InvalidCertificate(
            Why::Expired
            | Why::ExpiredContext { .. }
            | Why::NotValidYet
            | Why::NotValidYetContext { .. },
        ) => Reason::ExpiredCertificate,
        Error::InvalidCertificate(Why::NotValidForName | Why::NotValidForNameContext { .. }) => {
            Reason::WrongCertificate
        }
        _ => Reason::UntrustedCertificate,
    }
}
