//! Connecting to the server, and saying why that failed.

use crate::error::{Error, Result};
use async_nats::rustls::{self, CertificateError};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use backon::{ConstantBuilder, Retryable};
use futures_util::FutureExt;
use std::error::Error as _;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// The wait between attempts to connect. A server started with its clients gets ten of these to begin
/// listening.
const PAUSE: Duration = Duration::from_millis(200);

/// Pings notice a server whose machine vanished without closing the connection.
const PING_INTERVAL: Duration = Duration::from_secs(10);

/// What a client proves itself with. It has no `Debug` or `Display`, so that it cannot end up in a message.
#[derive(Clone)]
pub enum Secret {
    Token(String),
    /// The text of a NATS credentials file.
    Credentials(String),
}

/// How to reach a run.
#[derive(Clone)]
pub struct Access {
    pub server: String,
    pub run: String,
    pub secret: Option<Secret>,
    /// The certificate of the authority to trust for TLS, instead of the system's.
    pub authority: Option<PathBuf>,
    /// The files of this client's TLS certificate and of its key, in that order.
    pub identity: Option<(PathBuf, PathBuf)>,
}

/// How many refusals in a row count as a denial. One proves nothing, as a server that is starting or stopping
/// may break off a handshake.
const REFUSALS_IN_A_ROW: u32 = 3;

/// Connects a client, which then reconnects by itself. `on_denial` is called with a message if the server
/// forbids an operation, or comes back and refuses the client. No call would return an error for either.
pub async fn connect(
    access: &Access,
    on_denial: impl Fn(String) + Send + Sync + 'static,
) -> Result<Client> {
    let (address, options) = (address(&access.server)?, options(access)?);
    let watcher = Arc::new(ConnectionWatcher {
        access: access.clone(),
        address: address.clone(),
        options: options.clone(),
        refusals: AtomicU32::new(0),
        on_denial,
    });
    let options = options.event_callback(move |event| {
        // The callback's future must be `Sync`, and one that connects is not, so it runs as a task of its own.
        tokio::spawn(watcher.clone().hear(event)).map(drop)
    });
    (|| options.clone().connect(address.clone()))
        .retry(ConstantBuilder::new().with_delay(PAUSE).with_max_times(10))
        .when(|error| error.kind() == ConnectErrorKind::Io && !is_about_tls(error))
        .await
        .map_err(|error| explain(access, &error))
}

/// Listens to what befalls a connection.
struct ConnectionWatcher<F> {
    access: Access,
    address: ServerAddr,
    options: ConnectOptions,
    refusals: AtomicU32,
    on_denial: F,
}

impl<F: Fn(String)> ConnectionWatcher<F> {
    async fn hear(self: Arc<Self>, event: Event) {
        match event {
            Event::ServerError(async_nats::ServerError::Other(words)) if is_denial(&words) => {
                let server = &self.access.server;
                (self.on_denial)(format!(
                    "the server {server} forbids this user what a run needs: {words}"
                ));
            }
            Event::ClientError(_) => self.look_for_refusal().await,
            Event::Connected => self.refusals.store(0, Relaxed),
            _ => {}
        }
    }

    /// The client tells too little of why it failed to reconnect, so this tries a connection of its own.
    async fn look_for_refusal(&self) {
        use ConnectErrorKind::{Authentication, AuthorizationViolation};
        match self.options.clone().connect(self.address.clone()).await {
            Err(error)
                if is_about_tls(&error)
                    || matches!(error.kind(), Authentication | AuthorizationViolation) =>
            {
                if self.refusals.fetch_add(1, Relaxed) + 1 >= REFUSALS_IN_A_ROW {
                    (self.on_denial)(explain(&self.access, &error).to_string());
                }
            }
            _ => self.refusals.store(0, Relaxed),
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

/// Advice on a failed TLS connection.
fn tls_hint(error: &ConnectError) -> &'static str {
    use CertificateError::{NotValidForName, NotValidForNameContext, Other};
    match io_causes(error).find_map(|cause| cause.get_ref()?.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(
            NotValidForName | NotValidForNameContext { .. },
        )) => "The name in --server must be among its certificate's subjectAltName",
        // The commonest of the faults that have no name of their own is an authority's certificate in
        // place of a server's.
        Some(rustls::Error::InvalidCertificate(Other(_))) => {
            "It needs a certificate that an authority signed, with CA:FALSE; docs/cluster.md has a \
             recipe"
        }
        _ => {
            "--tls-ca must name the authority that signed its certificate, and a server may also \
             want --tls-cert and --tls-key"
        }
    }
}

fn io_causes(error: &ConnectError) -> impl Iterator<Item = &io::Error> {
    std::iter::successors(error.source(), |&cause| cause.source())
        .filter_map(|it| it.downcast_ref())
}

/// A failed handshake comes as an I/O error with invalid data.
fn is_about_tls(error: &ConnectError) -> bool {
    error.kind() == ConnectErrorKind::Tls
        || io_causes(error).any(|cause| cause.kind() == io::ErrorKind::InvalidData)
}

/// The errors by which the NATS protocol says that a user may not do something. It has no codes for them:
/// these words, which start its `-ERR` line, are their names.
const DENIALS: [&str; 2] = ["permissions violation", "maximum subscriptions exceeded"];

fn is_denial(protocol_error: &str) -> bool {
    DENIALS.iter().any(|name| protocol_error.to_lowercase().starts_with(name))
}
