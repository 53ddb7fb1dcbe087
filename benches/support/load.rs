//! Sends reviews over kept-alive TLS connections. It shares the server's cores, so it does little.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

type Connection = BufReader<TlsStream<TcpStream>>;

pub struct Load {
    connector: TlsConnector,
    url: url::Url,
}

pub struct Timings {
    pub each: Vec<Duration>,
    pub all: Duration,
}

impl Load {
    pub fn new(url: &str, authority: &Path) -> Result<Self> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(authority)?)?;
        let config = rustls::ClientConfig::builder_with_provider(super::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { connector: Arc::new(config).into(), url: url.parse()? })
    }

    /// Each connection sends the next review as soon as its last is answered. Every reply must be `allowed`.
    pub fn run(&self, reviews: &[String], connections: usize, allowed: bool) -> Result<Timings> {
        let head = format!("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json", self.url.path());
        let request = |review: &String| format!("{head}\r\nContent-Length: {}\r\n\r\n{review}", review.len());
        let (requests, verdict) = (Vec::from_iter(reviews.iter().map(request)), format!("\"allowed\":{allowed}"));
        let waiting = RefCell::new(requests.iter());
        let next = || waiting.borrow_mut().next();
        let send_all = async |mut connection: Connection| {
            let mut times = Vec::new();
            while let Some(request) = next() {
                let started = Instant::now();
                let reply = exchange(&mut connection, request).await?;
                times.push(started.elapsed());
                ensure!(reply.contains(&verdict), "unexpected reply: {reply}");
            }
            Ok(times)
        };
        tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
            let connected = futures::future::try_join_all((0..connections).map(|_| self.connect())).await?;
            let started = Instant::now();
            let each = futures::future::try_join_all(connected.into_iter().map(send_all)).await?.concat();
            Ok(Timings { each, all: started.elapsed() })
        })
    }

    async fn connect(&self) -> Result<Connection> {
        let stream = TcpStream::connect(("127.0.0.1", self.url.port().context("no port")?)).await?;
        stream.set_nodelay(true)?;
        Ok(BufReader::new(self.connector.connect(ServerName::try_from("localhost")?, stream).await?))
    }
}

async fn exchange(connection: &mut Connection, request: &str) -> Result<String> {
    connection.write_all(request.as_bytes()).await?;
    connection.flush().await?;
    let (mut line, mut length) = (String::new(), None);
    while connection.read_line(&mut line).await? > "\r\n".len() {
        line.make_ascii_lowercase();
        length = length.or_else(|| line.strip_prefix("content-length:")?.trim().parse().ok());
        line.clear();
    }
    let mut body = vec![0; length.context("the reply has no Content-Length")?];
    connection.read_exact(&mut body).await?;
    Ok(String::from_utf8(body)?)
}
