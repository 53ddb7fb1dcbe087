//! Starts each role on what they share.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::watch;

use super::Options;
use super::greeting::Greeting;
use super::tasks::Tasks;
use crate::admission::{Admission, Writes};
use crate::audit::{self, Audit};
use crate::automation::Automation;
use crate::cli::ask::dashboard::login_link;
use crate::cli::data::HubCard;
use crate::cluster::certificates::Certificates;
use crate::cluster::registration::{self, Endpoint, Registration, Repair};
use crate::cluster::{Cache, Cluster};
use crate::engine::{Subject, World};
use crate::export::policy_report::Publisher;
use crate::export::{kubernetes_events, notify};
use crate::hub::{self, Authenticator, Hub};
use crate::ledger::{Ledger, Link, Occurrence, Outbox, Principal, Record};
use crate::listener::Listener;
use crate::lookup::Lookups;

pub struct Roles<'a> {
    pub options: &'a Options,
    pub tasks: &'a mut Tasks,
    pub cluster: Option<Cluster>,
    pub lookups: Arc<Lookups>,
    pub greeting: Greeting,
    pub outboxes: Vec<Outbox>,
    pub certificates: Option<Arc<Certificates>>,
}

impl Roles<'_> {
    fn certificates(&mut self) -> Result<Arc<Certificates>> {
        if let Some(certificates) = &self.certificates {
            return Ok(certificates.clone());
        }
        let certificates = Certificates::open(&self.options.cert_dir, self.options.certificate_hosts())?;
        self.tasks.spawn("the certificate reloader", certificates.clone().keep_current());
        Ok(self.certificates.insert(certificates).clone())
    }

    async fn outbox(&mut self, role: &str, link: &Link) -> Result<Outbox> {
        let path = Outbox::path(&self.options.hub.data.data_dir, role);
        let (outbox, writer) = Outbox::open(&path, i64::from(self.options.outbox_limit) << 20).await?;
        self.tasks.spawn("an outbox", writer.run());
        self.tasks.spawn("a courier", outbox.clone().courier(link.clone()));
        self.outboxes.push(outbox.clone());
        Ok(outbox)
    }

    pub async fn start_hub(&mut self) -> Result<Link> {
        let (options, data) = (&self.options.hub_role, &self.options.hub.data);
        let listener = Listener::bind(self.options.address(options.hub_listen, 8090), "--hub-listen").await?;
        let ledger = match &options.database_url {
            Some(url) => Ledger::in_postgres(url).await?,
            None => Ledger::in_folder(&data.data_dir).await?,
        };
        let over_tls = options.hub_tls.unwrap_or(!listener.address.ip().is_loopback());
        let certificates = over_tls.then(|| self.certificates()).transpose()?;
        let card = HubCard {
            url: listener.url(if over_tls { "https" } else { "http" }),
            token: data.read_card().map_or_else(Principal::new_secret, |card| card.token),
            authority: certificates
                .as_ref()
                .map(|certificates| std::path::absolute(certificates.authority_path()))
                .transpose()?,
            ledger_is_elsewhere: options.database_url.is_some(),
        };
        data.write_card(&card)?;
        self.greeting.urls.push(("hub", card.url.clone()));
        // A Pod's output goes to a log that many can read.
        if !Cluster::is_inside() {
            self.greeting.urls.push((
                "dashboard",
                login_link(&card.url, &ledger.create_login_code(&Authenticator::local_principal()).await?),
            ));
        }
        let client = self.cluster.as_ref().filter(|_| !self.options.read_only).map(|cluster| cluster.client.clone());
        let authenticator = Authenticator::new(ledger.clone(), &card.token, client, options.proxy.clone(), over_tls);
        let acceptor = certificates.map(|certificates| certificates.acceptor()).transpose()?;
        self.tasks.serve(
            "the hub",
            listener.serve(Hub { ledger: ledger.clone(), authenticator }.router(), acceptor, self.tasks.stop.clone()),
        );
        self.tasks.spawn("the pruner", hub::keep_pruning(ledger.clone(), options.retention.clone()));
        self.tasks.spawn("the notifier", notify::run(ledger.clone(), options.notify.clone(), options.expiry_warning.0));
        Ok(Link::InProcess(ledger))
    }

    pub async fn start_admission(
        &mut self,
        world: &watch::Receiver<World>,
        cache: Option<Arc<Cache>>,
        link: &Link,
    ) -> Result<()> {
        let options = self.options;
        let (outbox, certificates, writes) =
            (self.outbox("admission", link).await?, self.certificates()?, Writes::default());
        self.tasks.spawn("the record of writes", writes.clone().send(outbox.clone()));
        let echo = self.cluster.as_ref().filter(|_| options.kubernetes_events).map(|cluster| {
            let (sender, writer) = kubernetes_events::start(cluster.client.clone());
            self.tasks.spawn("the writer of Kubernetes Events", writer);
            sender
        });
        let listener = Listener::bind(options.address(options.listen, 8443), "--listen").await?;
        let url = listener.url("https") + "/validate";
        self.greeting.urls.insert(0, ("admission", url.clone()));
        self.greeting.admission = Some((url, certificates.authority_path()));
        let router =
            Admission::router(world.clone(), self.cluster.as_ref(), self.lookups.clone(), outbox.clone(), writes, echo);
        self.tasks.serve(
            "the admission server",
            listener.serve(router, Some(certificates.acceptor()?), self.tasks.stop.clone()),
        );

        let (Some(cluster), Some(cache), Some(url)) = (&self.cluster, cache, &options.register_url) else {
            return Ok(());
        };
        let cluster_name = world.borrow().set.settings.cluster_name.clone();
        let on_repair = move |Repair { kind, name, id, message }| {
            let resource = registration::resource(kind);
            let subject = Subject {
                cluster_name: cluster_name.clone(),
                group: resource.group,
                kind: resource.kind,
                resource: resource.plural,
                name,
                ..Subject::default()
            };
            drop(outbox.append(&Record::Event(Box::new(Occurrence::alert(subject, "registration", message, id)))));
        };
        let registration = Registration {
            client: cluster.client.clone(),
            cache,
            name: options.register_name.clone(),
            endpoint: Endpoint::Url(url.as_str().trim_end_matches('/').into()),
            owner: None,
            tolerated: Vec::new(),
            world: world.clone(),
            certificates,
            on_repair: Box::new(on_repair),
        };
        let upkeep =
            registration.start().await.with_context(|| format!("cannot register the webhooks with {}", cluster.url))?;
        self.tasks.spawn("the registration", upkeep);
        Ok(())
    }

    pub async fn start_automation(
        &mut self,
        world: &watch::Receiver<World>,
        cache: Arc<Cache>,
        link: &Link,
    ) -> Result<()> {
        let Some(client) = self.cluster.as_ref().map(|cluster| cluster.client.clone()) else { return Ok(()) };
        let (outbox, writes_per_second) = (self.outbox("automation", link).await?, self.options.automation_rate);
        let paused = watch::channel(false).1;
        self.tasks.spawn(
            "the automation",
            Automation {
                world: world.clone(),
                cache,
                client,
                lookups: self.lookups.clone(),
                outbox,
                writes_per_second,
                paused,
            }
            .run(),
        );
        Ok(())
    }

    pub async fn start_audit(
        &mut self,
        world: &watch::Receiver<World>,
        cache: Option<Arc<Cache>>,
        link: &Link,
    ) -> Result<()> {
        let outbox = self.outbox("audit", link).await?;
        let mut reports = None;
        if let Some(Cluster { client, .. }) = &self.cluster {
            if let Some(flavour) = self.options.policy_reports {
                self.tasks.spawn(
                    "the report publisher",
                    reports.insert(Publisher::default()).clone().run(client.clone(), flavour),
                );
            }
            if self.options.import_events {
                let cluster = world.borrow().set.settings.cluster_name.clone();
                self.tasks
                    .spawn("the importer of events", audit::imports::run(client.clone(), cluster, outbox.clone()));
            }
        }
        self.tasks.spawn(
            "the previewer",
            audit::preview::answer_jobs(link.clone(), world.clone(), cache.clone(), self.lookups.clone()),
        );
        self.tasks.spawn(
            "the audit",
            Audit { world: world.clone(), cache, lookups: self.lookups.clone(), outbox, reports }.run(),
        );
        Ok(())
    }
}
