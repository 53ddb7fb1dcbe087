//! The flags of `parapet serve`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Args;
use reqwest::Url;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::cli::ask::HubOptions;
use crate::cli::options::{ClusterOptions, PolicyOptions};
use crate::cli::output::Format;
use crate::cluster::Cluster;
use crate::export::notify::Destination;
use crate::export::policy_report::Flavour;
use crate::hub::ProxyOptions;
use crate::ledger::Retention;
use crate::policy::Lifetime;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Role {
    Admission,
    Audit,
    Automation,
    Hub,
}

#[derive(Args)]
pub struct Options {
    /// The roles to run [default: all, less the hub if --hub names one, less admission and automation under --read-only]
    #[arg(long, value_name = "ROLE", value_delimiter = ',')]
    roles: Vec<Role>,
    /// Where reviews are taken, over TLS [default: port 8443; on loopback outside a cluster]
    #[arg(long, value_name = "ADDRESS", value_parser = socket_address)]
    pub listen: Option<SocketAddr>,
    /// Where /healthz, /readyz and /metrics are served [default: port 8080]
    #[arg(long, value_name = "ADDRESS", value_parser = socket_address)]
    pub http_listen: Option<SocketAddr>,
    /// Holds tls.crt, tls.key and ca.crt, which are made if absent
    #[arg(long, value_name = "FOLDER", default_value = "certs")]
    pub cert_dir: PathBuf,
    /// The most that undelivered records may take on disk
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    pub outbox_limit: u32,
    /// Deny nothing and fail open, whatever the bindings say
    #[arg(long)]
    pub audit_only: bool,
    /// Register the webhooks with the cluster, which reaches this server at this URL
    #[arg(long, value_name = "URL", value_parser = https_url)]
    pub register_url: Option<Url>,
    /// The name of this install, and of its webhook configurations
    #[arg(long, value_name = "NAME", default_value = "parapet")]
    pub register_name: String,
    /// How often to look for a new version of each oci:// address
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = crate::cli::options::duration)]
    pub policies_interval: std::time::Duration,
    /// The most writes that the automation role makes in a second
    #[arg(long, value_name = "COUNT", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub automation_rate: u32,
    /// Only get, list and watch: register nothing and write nothing to the cluster
    #[arg(long, conflicts_with_all = ["register_url", "policy_reports", "kubernetes_events"])]
    pub read_only: bool,
    /// Keep a report of the audit in each namespace, in this API
    #[arg(long, value_name = "API")]
    pub policy_reports: Option<Flavour>,
    /// Repeat events as Kubernetes Events, rate-limited
    #[arg(long)]
    pub kubernetes_events: bool,
    /// Take in Gatekeeper's and Kyverno's denials from their Kubernetes Events
    #[arg(long)]
    pub import_events: bool,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    #[arg(long, default_value = "text")]
    log_format: Format,
    #[command(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    pub policies: PolicyOptions,
    #[command(flatten)]
    pub hub: HubOptions,
    #[command(flatten)]
    pub hub_role: HubRoleOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Hub role")]
pub struct HubRoleOptions {
    /// Where the dashboard and /api/v1 are served [default: port 8090]
    #[arg(long, value_name = "ADDRESS", value_parser = socket_address)]
    pub hub_listen: Option<SocketAddr>,
    /// Serve them over TLS, with the certificate in --cert-dir [default: unless on loopback]
    #[arg(long, value_name = "BOOL")]
    pub hub_tls: Option<bool>,
    /// Keep the ledger in PostgreSQL rather than in --data-dir
    #[arg(long, value_name = "URL", hide_default_value = true)]
    pub database_url: Option<String>,
    /// A Slack or other webhook to notify, such as {name: ops, format: slack, url_file: /etc/slack/url}
    #[arg(long, value_name = "YAML", hide_default_value = true)]
    pub notify: Vec<Destination>,
    /// How long before an Exception expires to notify of it
    #[arg(long, value_name = "DURATION", default_value = "7d")]
    pub expiry_warning: Lifetime,
    #[command(flatten)]
    pub proxy: ProxyOptions,
    #[command(flatten)]
    pub retention: Retention,
}

impl Options {
    pub fn runs(&self, role: Role) -> bool {
        match role {
            // Even admission writes: its guard creates SubjectAccessReviews.
            Role::Admission | Role::Automation if self.read_only => false,
            _ if !self.roles.is_empty() => self.roles.contains(&role),
            Role::Hub => self.hub.hub.is_none(),
            _ => true,
        }
    }

    pub fn address(&self, given: Option<SocketAddr>, port: u16) -> SocketAddr {
        given.unwrap_or_else(|| {
            (if Cluster::is_inside() { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }, port).into()
        })
    }

    pub fn certificate_hosts(&self) -> Vec<String> {
        let registered =
            self.register_url.as_ref().and_then(Url::host_str).map(|host| host.trim_matches(['[', ']']).to_owned());
        let bound = [self.listen, self.hub_role.hub_listen]
            .into_iter()
            .flatten()
            .map(|address| address.ip())
            .filter(|ip| !ip.is_unspecified())
            .map(|ip| ip.to_string());
        let hosts: std::collections::BTreeSet<String> =
            ["localhost", "127.0.0.1", "::1"].map(String::from).into_iter().chain(registered).chain(bound).collect();
        hosts.into_iter().collect()
    }

    /// Libraries stay at warnings: their debug output can hold whole objects.
    pub fn start_logging(&self) -> anyhow::Result<()> {
        let filter = Targets::new()
            .with_default(self.log_level.min(LevelFilter::WARN))
            .with_target("parapet", self.log_level)
            .with_target("rustls", LevelFilter::ERROR)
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
