//! An HTTP hook's request.

use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ureq::tls::TlsConfig;

use super::{Completion, Ending, STREAM_LIMIT};

/// A POST request to send.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct HttpRequest {
    /// Where to.
    pub url: String,
    /// The handler's headers, with their variables filled in.
    pub headers: Vec<(String, String)>,
    /// The payload.
    pub body: String,
    /// How long the whole exchange may take.
    pub timeout: Duration,
}

pub(super) fn send(request: &HttpRequest) -> Completion {
    let began = Instant::now();
    let (ending, stdout) = match exchange(request) {
        Ok((status, body)) => (Ending::Responded(status), body),
        Err(_) if began.elapsed() >= request.timeout => (Ending::TimedOut(request.timeout), String::new()),
        Err(error) => (Ending::NotStarted(format!("{}: {error}", request.url)), String::new()),
    };
    Completion { ending, stdout, stderr: String::new(), elapsed: began.elapsed() }
}

#[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
fn exchange(request: &HttpRequest) -> Result<(u16, String), ureq::Error> {
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent = ureq::Agent::config_builder()
        .timeout_global(Some(request.timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .tls_config(tls.build())
        .build()
        .new_agent();
    let is_ours = |name: &str| ["content-length", "transfer-encoding"].contains(&name.to_lowercase().as_str());
    let headers = request.headers.iter().filter(|(name, _)| !is_ours(name));
    let post = headers.fold(agent.post(&request.url).content_type("application/json"), |post, (name, value)| {
        // The client rejects other characters, and the request must still go out, as Claude Code's does.
        post.header(name, value.replace(|it: char| !it.is_ascii(), "?"))
    });
    let mut response = post.send(&request.body)?;
    let mut body = Vec::new();
    response.body_mut().as_reader().take(STREAM_LIMIT as u64).read_to_end(&mut body)?;
    Ok((response.status().as_u16(), String::from_utf8_lossy(&body).into_owned()))
}
