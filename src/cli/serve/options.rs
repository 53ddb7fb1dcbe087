//! The flags of `parapet serve`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Args;
use reqwest::Url;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::cli::events::DataOptions;
use crate::cli::options::{ClusterOptions, PolicyOptions};
use crate::cli::output::Format;
use crate::cluster::Cluster;

#[derive(Args)]
pub struct Options {
    /// Where reviews are taken, over TLS [default: port 8443; on loopback outside a cluster]
    #[arg(long, value_name = "ADDRESS", value_parser = socket_address)]
    pub listen: Option<SocketAddr>,
    /// Where /healthz, /readyz and /metrics are served [default: port 8080]
    #[arg(long, value_name = "ADDRESS", value_parser = socket_address)]
    pub http_listen: Option<SocketAddr>,
    /// Holds tls.crt, tls.key and ca.crt, which are made if absent
    #[arg(long, value_name = "FOLDER", default_value = "certs")]
    pub cert_dir: PathBuf,
    #[command(flatten)]
    pub data: DataOptions,
    /// The most that undelivered records may take on disk
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    pub outbox_limit: u32,
    /// Deny nothing and fail open, whatever the bindings say
    #[arg(long)]
    pub audit_only: bool,
    /// Register the webhooks with the cluster, which reaches this server at this URL
    #[arg(long, value_name = "URL", value_parser = https_url)]
    pub register_url: Option<Url>,
    /// The name of the ValidatingWebhookConfiguration
    #[arg(long, value_name = "NAME", default_value = "parapet")]
    pub register_name: String,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    #[arg(long, default_value = "text")]
    log_format: Format,
    #[command(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    pub policies: PolicyOptions,
}

impl Options {
    pub fn address(&self, given: Option<SocketAddr>, port: u16) -> SocketAddr {
        given.unwrap_or_else(|| {
            (if Cluster::is_inside() { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }, port).into()
        })
    }

    pub fn certificate_hosts(&self, listening: SocketAddr) -> Vec<String> {
        let registered =
            self.register_url.as_ref().and_then(Url::host_str).map(|host| host.trim_matches(['[', ']']).to_owned());
        let bound = Some(listening.ip()).filter(|ip| !ip.is_unspecified()).map(|ip| ip.to_string());
        let hosts: std::collections::BTreeSet<String> =
            ["localhost", "127.0.0.1", "::1"].map(String::from).into_iter().chain(registered).chain(bound).collect();
        hosts.into_iter().collect()
    }

    /// Libraries stay at warnings: their debug output can hold whole objects.
    pub fn start_logging(&self) -> anyhow::Result<()> {
        let filter = Targets::new()
            .with_default(self.log_level.min(LevelFilter::WARN))
            .with_target("parapet", self.log_level)
            .with_target("kube_client", LevelFilter::OFF)
            .with_target("kube_runtime", LevelFilter::OFF)
            .with_target("sqlx::query", LevelFilter::OFF);
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        Ok(tracing_subscriber::registry().with(lines).with(filter).try_init()?)
    }
}

/// Takes Go's `:8443` for every interface, and `localhost:8443`.
fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let spelt_out = match text.split_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.into(),
    };
    spelt_out.parse().map_err(|_| "expected an address such as 127.0.0.1:8443".into())
}

fn https_url(text: &str) -> Result<Url, String> {
    let mut url = Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "https" && url.query().is_none())
        .ok_or("expected a URL such as https://HOST:8443")?;
    let base = url.path().trim_end_matches('/').trim_end_matches("/validate").to_owned();
    url.set_path(&base);
    Ok(url)
}
