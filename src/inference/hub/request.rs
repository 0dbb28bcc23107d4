//! One request to the Hub, and what its refusals mean.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use ureq::Body;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};

use super::settings;
use crate::base::error::Fault;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// ureq cannot time a stall, so each request gets this long, and the next one asks for the rest.
const BODY_TIMEOUT: Duration = Duration::from_secs(300);
const MOST_REDIRECTS: usize = 10;

pub enum Failure {
    Network(ureq::Error),
    /// The revision no longer stands for the commit that we began with.
    Moved,
    Refusal {
        status: u16,
        /// `X-Error-Code`, which mirrors leave out.
        code: Option<String>,
        /// How long the Hub asks us to wait.
        wait: Option<Duration>,
    },
}

impl Failure {
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refusal { status, .. } => matches!(status, 408 | 429 | 500 | 502..=504),
            Self::Moved => false,
            Self::Network(ureq::Error::Io(error)) => error.kind() != io::ErrorKind::ConnectionRefused,
            Self::Network(other) => matches!(other, ureq::Error::Timeout(_) | ureq::Error::Protocol(_)),
        }
    }

    pub fn code(&self) -> Option<&str> {
        if let Self::Refusal { code, .. } = self { code.as_deref() } else { None }
    }

    pub fn explain(&self, model: &str, revision: &str, file: &str) -> Fault {
        let log_in = "log in with `hf auth login`, or set HF_TOKEN to a token that has not expired";
        let not_given = |why| format!("no such folder, and Hugging Face did not give its {file} ({why})");
        match (self, self.code()) {
            (_, Some("GatedRepo")) => Fault::new(
                "the model is gated",
                format!("ask for access at {}/{model}, and with that account {log_in}", settings::endpoint()),
            ),
            (_, Some("RevisionNotFound")) => Fault::new(
                format!("the model has no branch, tag or commit {revision}"),
                "correct what follows the @, or leave it out",
            ),
            (Self::Refusal { status: 401 | 403 | 404, .. }, _) => Fault::new(
                "no such folder, and Hugging Face has no such model that you may read",
                format!("check the name; for a private model, {log_in}"),
            ),
            (Self::Refusal { status, wait, .. }, _) => Fault::new(
                not_given(format!("HTTP status {status}")),
                wait.map_or("run again later".into(), |wait| format!("run again in {} s", wait.as_secs())),
            ),
            (Self::Moved, _) => Fault::new(format!("its {file} changed during the download"), "run again"),
            (Self::Network(error), _) => {
                Fault::new(not_given(error.to_string()), "check the name and the network, or give a local folder")
            }
        }
    }
}

/// Uses the system's trust store, since bundled roots fail behind a proxy with its own certificate.
#[expect(deprecated, reason = "the other provider, aws-lc, is a large C build on every user's machine")]
fn agent(patience: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        // The Hub names the commit in a redirect's headers, and the reason in a refusal's.
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_recv_response(Some(patience))
        .timeout_recv_body(Some(BODY_TIMEOUT))
        .build()
        .into()
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Every reply has a `RateLimit`, such as `"resolvers";r=0;t=55`, which holds only once none remain.
fn asked_wait(response: &Response<Body>) -> Option<Duration> {
    let limit = header(response, "RateLimit").unwrap_or_default();
    let field = |name| limit.split([';', ',']).find_map(|field| field.trim().strip_prefix(name));
    let seconds = field("t=").filter(|_| field("r=") == Some("0")).or(header(response, "Retry-After"));
    Some(Duration::from_secs(seconds?.trim().parse::<u32>().ok()?.into()))
}

pub struct Reply {
    pub response: Response<Body>,
    /// What the revision stood for, if the server says.
    pub commit: Option<String>,
}

fn get_with(token: Option<&str>, url: &str, first_byte: u64, patience: Duration) -> Result<Reply, Failure> {
    let unusable = |_| Failure::Network(ureq::Error::BadUri(url.to_owned()));
    let hub = Url::parse(url).map_err(unusable)?;
    let mut address = hub.clone();
    let mut commit = None;
    for _ in 0..MOST_REDIRECTS {
        let mut request = agent(patience).get(address.as_str());
        // A renamed repository redirects on the Hub itself. The hosts of large files must not see the token.
        if let Some(token) = token.filter(|_| address.origin() == hub.origin()) {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if first_byte > 0 {
            request = request.header("Range", format!("bytes={first_byte}-"));
        }
        let response = request.call().map_err(Failure::Network)?;
        let named = header(&response, "X-Repo-Commit").filter(|commit| super::is_name(commit));
        commit = commit.or(named.map(str::to_owned));
        match (response.status().as_u16(), header(&response, "Location")) {
            (200..300, _) => return Ok(Reply { response, commit }),
            (300..400, Some(next)) => address = address.join(next).map_err(unusable)?,
            (status, _) => {
                let code = header(&response, "X-Error-Code").map(str::to_owned);
                return Err(Failure::Refusal { status, code, wait: asked_wait(&response) });
            }
        }
    }
    Err(Failure::Network(ureq::Error::TooManyRedirects))
}

/// `patience` is how long the server may take to begin its answer.
pub fn get(url: &str, first_byte: u64, patience: Duration) -> Result<Reply, Failure> {
    let token = settings::token();
    match get_with(token.as_deref(), url, first_byte, patience) {
        // The Hub refuses a revoked token even for a model that needs none.
        Err(Failure::Refusal { status: 401, .. }) if token.is_some() => get_with(None, url, first_byte, patience),
        outcome => outcome,
    }
}
