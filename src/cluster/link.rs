//! The connection to the server.

use super::protocol::Names;
use crate::error::{Error, Result};
use async_nats::connection::State;
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr, jetstream};
use std::error::Error as _;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;

/// A server that is started together with its clients gets this long to begin listening.
const STARTING_TIME: Duration = Duration::from_secs(2);

/// A request with no answer after this long is taken as lost, and made again.
const REQUEST_TIME: Duration = Duration::from_secs(10);

/// The wait before anything that failed is tried again.
pub const RETRY_PAUSE: Duration = Duration::from_millis(200);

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

#[derive(Clone)]
pub struct Link {
    pub client: Client,
    pub jetstream: jetstream::Context,
    pub names: Names,
    pub server: String,
}

/// One thread is enough for the network: all computing happens elsewhere.
pub fn runtime() -> Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::Internal(format!("cannot set up the network: {error}")))
}

impl Link {
    /// Once it is open, the link reconnects by itself.
    pub async fn open(access: &Access) -> Result<Self> {
        let (address, start) = (address(&access.server)?, Instant::now());
        let client = loop {
            match options(access)?.connect(address.clone()).await {
                Ok(client) => break client,
                Err(error)
                    if error.kind() == ConnectErrorKind::Io
                        && !is_about_tls(&error)
                        && start.elapsed() < STARTING_TIME =>
                {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                Err(error) => return Err(explain(access, &error)),
            }
        };
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIME);
        let (names, server) = (Names(access.run.clone()), access.server.clone());
        Ok(Link { client, jetstream, names, server })
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// The result of `call`, or `None` as soon as the connection is down and it cannot come.
    pub async fn while_connected<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        let lost = async {
            while self.is_connected() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        tokio::select! {
            biased;
            () = lost => None,
            result = call => Some(result),
        }
    }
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
    // Pings notice a server whose machine vanished without closing the connection.
    Ok(options
        .name("sylver")
        .ping_interval(REQUEST_TIME)
        .request_timeout(Some(REQUEST_TIME))
        .reconnect_delay_callback(|attempts| {
            RETRY_PAUSE * attempts.saturating_sub(1).min(5) as u32
        }))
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
        _ if is_about_tls(error) => format!(
            "no TLS connection to the server {server} ({error}). --tls-ca must name the authority \
             that signed its certificate, and a server may also want --tls-cert and --tls-key"
        ),
        _ => format!("cannot reach the server {server}: {error}"),
    })
}

/// A failed handshake comes as an I/O error with invalid data.
fn is_about_tls(error: &ConnectError) -> bool {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let mut kinds = causes.filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
    error.kind() == ConnectErrorKind::Tls || kinds.any(|kind| kind == io::ErrorKind::InvalidData)
}
