//! Starts each role on what they share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use futures::future::{BoxFuture, FutureExt};
use tokio::sync::watch;

use super::Options;
use super::alerts::Alerts;
use super::follower::{Follower, Source, Vitals};
use super::greeting::Greeting;
use super::health::Parts;
use super::options::Role;
use super::sites::Sites;
use super::tasks::Tasks;
use crate::admission::{Admission, Writes};
use crate::audit::{self, Audit};
use crate::automation::Automation;
use crate::cli::ask::dashboard::login_link;
use crate::cli::data::HubCard;
use crate::cluster::certificates::{Certificates, ClientCheck, SharedSecret};
use crate::cluster::leader::Election;
use crate::cluster::registration::{self, Endpoint, Registration, Repair};
use crate::cluster::{Cluster, Site};
use crate::engine::World;

use crate::export::{kubernetes_events, notify, policy_report};
use crate::hub::{self, Authenticator, Hub, ProxyOptions, Publisher};
use crate::ledger::{Ledger, Link, Outbox, Principal, SigningKey};
use crate::listener::Listener;
use crate::lookup::Lookups;

pub struct Roles<'a> {
    pub options: &'a Options,
    pub tasks: &'a mut Tasks,
    pub cluster: Option<Cluster>,
    pub lookups: Arc<Lookups>,
    pub greeting: Greeting,
    pub parts: Parts,
    pub certificates: Option<Arc<Certificates>>,
    /// Whether break-glass is on.
    pub glass: Option<watch::Receiver<bool>>,
}

impl Roles<'_> {
    /// The client and the install's namespace, for a flag that needs them.
    fn home(&self, flag: &str) -> Result<(kube::Client, String)> {
        let home =
            self.cluster.as_ref().and_then(|cluster| Some((cluster.client.clone(), cluster.own_namespace.clone()?)));
        home.with_context(|| format!("outside a Pod, {flag} needs --own-namespace"))
    }

    async fn certificates(&mut self) -> Result<Arc<Certificates>> {
        if let Some(certificates) = &self.certificates {
            return Ok(certificates.clone());
        }
        let tls = &self.options.tls;
        let hosts =
            self.options.certificate_hosts(self.cluster.as_ref().and_then(|cluster| cluster.own_namespace.as_deref()));
        let (certificates, upkeep) = match tls.cert_secret.clone() {
            Some(name) => {
                let ((client, namespace), authority_path) =
                    (self.home("--cert-secret")?, self.options.hub.data.data_dir.join("ca.crt"));
                let secret = SharedSecret {
                    api: kube::Api::namespaced(client, &namespace),
                    name,
                    hosts,
                    lifetime: tls.cert_lifetime,
                    authority_path,
                };
                Certificates::in_secret(secret).await.map(|(certificates, upkeep)| (certificates, upkeep.boxed()))?
            }
            None => Certificates::in_folder(tls.cert_dir.clone(), hosts)
                .map(|(certificates, upkeep)| (certificates, upkeep.boxed()))?,
        };
        self.tasks.spawn("the upkeep of the certificate", upkeep);
        Ok(self.certificates.insert(certificates).clone())
    }

    async fn outbox(&mut self, role: &'static str) -> Result<Outbox> {
        let path = Outbox::path(&self.options.hub.data.data_dir, role);
        let (outbox, writer) = Outbox::open(&path, i64::from(self.options.outbox_limit) << 20).await?;
        self.tasks.spawn("an outbox", writer.run());
        self.parts.outboxes.push((role, outbox.clone()));
        Ok(outbox)
    }

    /// Watches break-glass, once for the process.
    async fn glass(&mut self, alerts: Alerts) -> watch::Receiver<bool> {
        if let (None, Some(cache)) = (&self.glass, self.parts.cache.clone()) {
            let (is_broken, task) = alerts.follow_glass(cache, &self.options.install.name.register_name).await;
            self.tasks.spawn("the watch on break-glass", task);
            self.glass = Some(is_broken);
        }
        self.glass.clone().unwrap_or_else(|| watch::channel(false).1)
    }

    /// Runs a role's tasks, at once or when elected. The first to end ends them all.
    async fn run_alone(
        &mut self,
        role: &'static str,
        name: &'static str,
        work: Vec<BoxFuture<'static, Result<()>>>,
    ) -> Result<()> {
        let work = async {
            let mut tasks = tokio::task::JoinSet::from_iter(work);
            tasks.join_next().await.context("there is nothing to do")??
        };
        let install = &self.options.install;
        if !install.leader_elect {
            self.tasks.spawn(name, work);
            return Ok(());
        }
        let (client, namespace) = self.home("--leader-elect")?;
        let election =
            Election::enter(client, &namespace, &install.name.register_name, role, install.lease_duration).await?;
        self.tasks.lead(name, election.lead(work, self.tasks.resign.clone()));
        Ok(())
    }

    pub async fn start_hub(&mut self) -> Result<Link> {
        let (options, data) = (&self.options.hub_role, &self.options.hub.data);
        let listener = Listener::bind(self.options.address(options.hub_listen, 8090), "--hub-listen").await?;
        let mut ledger = match &options.database_url {
            Some(url) => Ledger::in_postgres(url).await?,
            None => Ledger::in_folder(&data.data_dir).await?,
        };
        ledger.patience = self.options.fleet.fleet_patience.0;
        let read_key = |path: &PathBuf| {
            std::fs::read_to_string(path)
                .map_err(Into::into)
                .and_then(|pem| SigningKey::from_pem(&pem))
                .with_context(|| format!("cannot use {}", path.display()))
        };
        let publisher = Arc::new(
            Publisher::new(&ledger, self.options.fleet.fleet_signing_key.as_ref().map(read_key).transpose()?).await?,
        );
        let leaving = self.tasks.leaving.clone();
        let over_tls = options.hub_tls.unwrap_or(!listener.address.ip().is_loopback());
        let certificates = if over_tls { Some(self.certificates().await?) } else { None };
        let mut card = HubCard {
            url: listener.url(if over_tls { "https" } else { "http" }),
            token: data.read_card().map_or_else(Principal::new_secret, |card| card.token),
            authority: certificates
                .as_ref()
                .map(|certificates| std::path::absolute(&certificates.authority_path))
                .transpose()?,
            ledger_is_elsewhere: options.database_url.is_some(),
        };
        self.greeting.urls.push(("hub", card.url.clone()));
        let client = self.cluster.as_ref().filter(|_| !self.options.read_only).map(|cluster| cluster.client.clone());
        let router = |proxy, over_tls| {
            Hub {
                ledger: ledger.clone(),
                publisher: publisher.clone(),
                leaving: leaving.clone(),
                authenticator: Authenticator::new(ledger.clone(), &card.token, client.clone(), proxy, over_tls),
            }
            .router()
        };
        let acceptor = certificates.map(|certificates| certificates.acceptor(None)).transpose()?;
        self.tasks.serve(
            "the hub",
            listener.serve(router(options.proxy.clone(), over_tls), acceptor, self.tasks.stop.clone()),
        );
        if let Some(address) = options.hub_local_listen {
            let local = Listener::bind(address, "--hub-local-listen").await?;
            let url = local.url("http");
            self.tasks.serve(
                "the hub's local listener",
                local.serve(router(ProxyOptions::default(), false), None, self.tasks.stop.clone()),
            );
            (card.url, card.authority) = (url, None);
        }
        data.write_card(&card)?;
        // A Pod's output goes to a log that many can read.
        if !Cluster::is_inside() {
            self.greeting.urls.push((
                "dashboard",
                login_link(&card.url, &ledger.create_login_code(&Authenticator::local_principal()).await?),
            ));
        }
        self.tasks.spawn("the pruner", hub::keep_pruning(ledger.clone(), options.retention.clone()));
        self.tasks.spawn("the notifier", notify::run(ledger.clone(), options.notify.clone(), options.expiry_warning.0));
        self.tasks.spawn("the watch on clusters", hub::keep_noting_lapses(ledger.clone()));
        options
            .compliance_framework
            .iter()
            .for_each(|api| self.tasks.spawn("the supplier of evidence", api.clone().keep_supplied(ledger.clone())));
        options.aws_config.iter().for_each(|rule| {
            self.tasks.spawn("the reporter to AWS Config", rule.clone().keep_evaluating(ledger.clone()))
        });
        Ok(Link::InProcess(ledger))
    }

    /// With --fleet-key, returns once there are guardrails to follow.
    pub async fn follow_hub(&self, link: &Link, cluster_name: &str) -> Result<Option<Follower>> {
        let fleet = &self.options.fleet;
        if fleet.fleet_key.is_empty() {
            return Ok(None);
        }
        let Link::Remote(hub) = link.clone() else { anyhow::bail!("--fleet-key needs --hub URL") };
        let in_home = |name| {
            self.home("--fleet-config-map").map(|(client, namespace)| (kube::Api::namespaced(client, &namespace), name))
        };
        let (config_map, folder) =
            (fleet.fleet_config_map.clone().map(in_home).transpose()?, self.options.hub.data.data_dir.clone());
        Ok(Some(
            Follower::start(Source {
                hub,
                keys: fleet.fleet_key.clone(),
                cluster_name: cluster_name.into(),
                folder,
                config_map,
            })
            .await,
        ))
    }

    pub fn check_in(&mut self, follower: Follower, world: watch::Receiver<World>) {
        let (admits, install) = (self.options.runs(Role::Admission), self.options.install.name.register_name.clone());
        let vitals = Vitals {
            world,
            admits,
            install,
            own_namespace: self.cluster.as_ref().and_then(|cluster| cluster.own_namespace.clone()),
            glass: self.glass.clone(),
            cache: self.parts.cache.clone(),
        };
        self.tasks.spawn("the follower of the hub", follower.run(vitals));
    }

    pub async fn start_sites(&mut self, link: &Link) -> Result<()> {
        let listed = &self.options.sites.clusters;
        let sites = Sites {
            policies: self.options.policies.clone(),
            peers: Site::peers(listed)?,
            outbox: self.outbox("audit").await?,
            link: link.clone(),
        };
        let audits =
            listed.iter().zip(&sites.peers).map(|(site, peer)| sites.clone().audit(site.clone(), peer.clone()).boxed());
        let work = audits.chain([sites.outbox.clone().courier(link.clone()).boxed()]).collect();
        self.run_alone("audit", "the audit", work).await
    }

    pub async fn start_admission(&mut self, world: &watch::Receiver<World>, link: &Link) -> Result<()> {
        let options = self.options;
        let (outbox, certificates, writes) =
            (self.outbox("admission").await?, self.certificates().await?, Writes::default());
        self.tasks.spawn("a courier", outbox.clone().courier(link.clone()));
        self.tasks.spawn("the record of writes", writes.clone().send(outbox.clone()));
        let echo = self.cluster.as_ref().filter(|_| options.kubernetes_events).map(|cluster| {
            let (sender, writer) = kubernetes_events::start(cluster.client.clone());
            self.tasks.spawn("the writer of Kubernetes Events", writer);
            sender
        });
        let listener = Listener::bind(options.address(options.listen, 8443), "--listen").await?;
        let url = listener.url("https") + "/validate";
        self.greeting.urls.insert(0, ("admission", url.clone()));
        self.greeting.admission = Some((url, certificates.authority_path.clone()));
        // Closing each connection after its answer moves the API server to other replicas without a race.
        let leaving = self.tasks.leaving.clone();
        let let_go = move |mut response: Response| {
            response
                .headers_mut()
                .extend(leaving.is_cancelled().then_some((header::CONNECTION, HeaderValue::from_static("close"))));
            std::future::ready(response)
        };
        let router = Admission::router(
            world.clone(),
            self.cluster.as_ref(),
            self.parts.cache.clone(),
            self.lookups.clone(),
            outbox.clone(),
            writes,
            echo,
        );
        let clients = options
            .tls
            .client_ca
            .as_ref()
            .map(|authority| ClientCheck::new(authority, options.tls.client_name.clone()))
            .transpose()?;
        let served = listener.serve(
            router.layer(axum::middleware::map_response(let_go)),
            Some(certificates.acceptor(clients)?),
            self.tasks.stop.clone(),
        );
        self.tasks.serve("the admission server", served);
        let alerts = Alerts { outbox, cluster_name: world.borrow().set.settings.cluster_name.clone() };
        if options.registers() || !options.fleet.fleet_key.is_empty() {
            self.glass(alerts.clone()).await;
        }
        if options.registers() {
            self.register(world, certificates, alerts).await?;
        }
        Ok(())
    }

    async fn register(
        &mut self,
        world: &watch::Receiver<World>,
        certificates: Arc<Certificates>,
        alerts: Alerts,
    ) -> Result<()> {
        let (Some(cluster), Some(cache), install) = (&self.cluster, self.parts.cache.clone(), &self.options.install)
        else {
            return Ok(());
        };
        let endpoint = match (&install.register_url, install.register_service.clone()) {
            (Some(url), _) => Endpoint::Url(url.as_str().trim_end_matches('/').into()),
            (_, Some((name, port))) => Endpoint::Service { namespace: self.home("--register-service")?.1, name, port },
            _ => Endpoint::Theirs,
        };
        let registration = Registration {
            client: cluster.client.clone(),
            cache,
            name: install.name.register_name.clone(),
            endpoint,
            owner: install.register_owner.clone(),
            tolerated: install.tolerate_selector.clone(),
            world: world.clone(),
            certificates,
            on_repair: Box::new(move |Repair { kind, name, id, message }| {
                alerts.raise(registration::resource(kind), name, "registration", message, id)
            }),
        };
        let upkeep =
            registration.start().await.with_context(|| format!("cannot register the webhooks with {}", cluster.url))?;
        // A replica on its way out must not put back what its successor, or an uninstall, has changed.
        let leaving = self.tasks.leaving.clone();
        self.tasks.spawn("the registration", async move {
            match leaving.run_until_cancelled(upkeep).await {
                Some(ended) => ended,
                None => std::future::pending().await,
            }
        });
        Ok(())
    }

    pub async fn start_automation(&mut self, world: &watch::Receiver<World>, link: &Link) -> Result<()> {
        let (Some(Cluster { client, .. }), Some(cache)) = (self.cluster.clone(), self.parts.cache.clone()) else {
            return Ok(());
        };
        let (outbox, cluster_name) =
            (self.outbox("automation").await?, world.borrow().set.settings.cluster_name.clone());
        self.tasks.spawn("a courier", outbox.clone().courier(link.clone()));
        let paused = self.glass(Alerts { outbox: outbox.clone(), cluster_name }).await;
        let (lookups, writes_per_second) = (self.lookups.clone(), self.options.automation_rate);
        let automation = Automation { world: world.clone(), cache, client, lookups, outbox, writes_per_second, paused };
        self.run_alone("automation", "the automation", vec![automation.run().boxed()]).await
    }

    pub async fn start_audit(&mut self, world: &watch::Receiver<World>, link: &Link) -> Result<()> {
        let (outbox, cache, lookups) = (self.outbox("audit").await?, self.parts.cache.clone(), self.lookups.clone());
        let (mut work, mut reports) = (vec![outbox.clone().courier(link.clone()).boxed()], None);
        if let Some(Cluster { client, .. }) = &self.cluster {
            if let Some(flavour) = self.options.policy_reports {
                work.push(
                    reports.insert(policy_report::Publisher::default()).clone().run(client.clone(), flavour).boxed(),
                );
            }
            if self.options.import_events {
                let cluster = world.borrow().set.settings.cluster_name.clone();
                work.push(audit::imports::run(client.clone(), cluster, outbox.clone()).boxed());
            }
        }
        work.push(audit::preview::answer_jobs(link.clone(), world.clone(), cache.clone(), lookups.clone()).boxed());
        work.push(Audit { world: world.clone(), cache, lookups, outbox, reports }.run().boxed());
        self.run_alone("audit", "the audit", work).await
    }
}
