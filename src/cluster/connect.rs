//! Connecting to the server, and saying why that failed.

use crate::error::{Error, Result};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use backon::{ConstantBuilder, Retryable};
use std::error::Error as _;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// A server that is started together with its clients gets ten such pauses to begin listening.
const PAUSE: Duration = Duration::from_millis(200);

/// Pings notice a server whose machine vanished without closing the connection.
const PING_INTERVAL: Duration = Duration::from_secs(10);

/// It has no `Debug` or `Display`, so that it cannot end up in a message.
pub enum Secret {
    Token(String),
    /// The text of a NATS credentials file.
    Credentials(String),
}

/// How to reach a run.
pub struct Access {
    pub server: String,
    pub run: String,
    pub secret: Option<Secret>,
    pub authority: Option<PathBuf>,
    /// This client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

/// The client reconnects by itself. `on_denial` hears of what the server forbids it, since a
/// forbidden request gets no answer of its own.
pub async fn connect(
    access: &Access,
    on_denial: impl Fn(String) + Send + Sync + 'static,
) -> Result<Client> {
    let address = address(&access.server)?;
    let options = options(access)?.event_callback(move |event| {
        if let Event::ServerError(async_nats::ServerError::Other(words)) = event
            && ["violation", "maximum subscriptions"]
                .iter()
                .any(|w| words.to_lowercase().contains(w))
        {
            on_denial(words);
        }
        async {}
    });
    (|| options.clone().connect(address.clone()))
        .retry(ConstantBuilder::new().with_delay(PAUSE).with_max_times(10))
        .when(|error| error.kind() == ConnectErrorKind::Io && !is_about_tls(error))
        .await
        .map_err(|error| explain(access, &error))
}

fn address(server: &str) -> Result<ServerAddr> {
    if server.contains('@') {
        return Err(Error::Input(
            "--server must not hold a token or password, which other users could see; use \
             --token-file, SYLVER_TOKEN or --credentials"
                .into(),
        ));
    }
    let address = server.parse().ok();
    let is_usable =
        |a: &ServerAddr| matches!(a.scheme(), "nats" | "tls") && !server.ends_with("//");
    address.filter(|address| !server.is_empty() && is_usable(address)).ok_or_else(|| {
        Error::Input(format!(
            "--server `{server}` is not an address such as nats://host:4222 or tls://host:4222"
        ))
    })
}

fn options(access: &Access) -> Result<ConnectOptions> {
    let mut options = match &access.secret {
        None => ConnectOptions::new(),
        Some(Secret::Token(token)) => ConnectOptions::with_token(token.clone()),
        Some(Secret::Credentials(text)) => {
            ConnectOptions::with_credentials(text).map_err(|_| {
                Error::Input("the credentials file does not hold a user's JWT and seed".into())
            })?
        }
    };
    if let Some(authority) = &access.authority {
        options = options.add_root_certificates(authority.clone()).require_tls(true);
    }
    if let Some((certificate, key)) = &access.identity {
        options =
            options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
    }
    Ok(options
        .name("sylver")
        .ping_interval(PING_INTERVAL)
        .request_timeout(None)
        .reconnect_delay_callback(|attempts| PAUSE * attempts.saturating_sub(1).min(5) as u32))
}

fn explain(access: &Access, error: &ConnectError) -> Error {
    let server = &access.server;
    Error::Input(match (error.kind(), &access.secret) {
        (ConnectErrorKind::AuthorizationViolation, None) => format!(
            "the server {server} wants a token or credentials; use --token-file, SYLVER_TOKEN or \
             --credentials"
        ),
        (ConnectErrorKind::AuthorizationViolation, Some(Secret::Token(_))) => {
            format!("the server {server} refused the token")
        }
        (ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication, _) => {
            format!("the server {server} refused the credentials")
        }
        _ if is_about_tls(error) => {
            format!("no TLS connection to the server {server} ({error}). {}", tls_hint(error))
        }
        _ => format!("cannot reach the server {server}: {error}"),
    })
}

/// The TLS library's errors reach us only as text.
fn tls_hint(error: &ConnectError) -> &'static str {
    let says = |words: &str| error.to_string().contains(words);
    if says("CaUsedAsEndEntity") {
        "Its certificate is that of an authority. It needs one that an authority signed, with \
         CA:FALSE; docs/cluster.md has a recipe"
    } else if says("not valid for") {
        "The name in --server must be among its certificate's subjectAltName"
    } else {
        "--tls-ca must name the authority that signed its certificate, and a server may also want \
         --tls-cert and --tls-key"
    }
}

/// A failed handshake comes as an I/O error with invalid data.
fn is_about_tls(error: &ConnectError) -> bool {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let mut kinds = causes.filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
    error.kind() == ConnectErrorKind::Tls || kinds.any(|kind| kind == io::ErrorKind::InvalidData)
}
