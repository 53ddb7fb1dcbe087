//! `parapet serve`: starts the roles and supervises them.

mod greeting;
mod options;
mod reload;
mod roles;
mod tasks;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;

use greeting::Greeting;
pub use options::Options;
use options::Role;
use reload::Reloader;
use roles::Roles;
use tasks::Tasks;

use super::Exit;
use super::rules::Rules;
use crate::cluster::{Cache, Cluster};
use crate::ledger::{Link, Outbox};
use crate::listener::Listener;
use crate::lookup::Lookups;
use crate::metrics::METRICS;
use crate::policy::Mode;

pub async fn run(mut options: Options) -> Result<Exit> {
    options.start_logging()?;
    let mut tasks = Tasks::new()?;
    let stop = tasks.stop.clone();
    let Some(started) = stop.run_until_cancelled(start(&mut options, &mut tasks)).await else { return Ok(Exit::Clean) };
    let (outboxes, _lock) = started?;
    let ended = tasks.supervise().await;
    for outbox in outboxes {
        outbox.flush().await;
    }
    ended.map(|()| Exit::Clean)
}

async fn start(options: &mut Options, tasks: &mut Tasks) -> Result<(Vec<Outbox>, std::fs::File)> {
    let chosen = &mut options.policies;
    for remote in chosen.remote.fetch_all(&mut chosen.policies, |warning| tracing::warn!("{warning}")).await? {
        tasks.spawn("the follower of a registry", remote.keep_current(options.policies_interval));
    }
    let options = &*options;
    let remote = options.hub.remote()?;
    ensure!(
        options.runs(Role::Hub) != remote.is_some(),
        "roles need one hub to report to: the role `hub`, or else --hub URL"
    );
    let cluster = connect(options).await?;
    let mut settings = options.policies.engine.settings(cluster.as_ref());
    settings.audit_only = options.audit_only;
    let client = cluster.as_ref().map(|cluster| cluster.client.clone());
    let lookups = Arc::new(Lookups::new(&options.policies.remote.lookups, client, settings.lookup_ttl));
    let mut rules = Rules::load(&options.policies, Mode::Audit, settings)?;
    if cluster.is_none() {
        rules.build_some()?;
    }
    let lock = options.hub.data.lock().await?;

    let ready = Arc::new(AtomicBool::new(false));
    let operations = Listener::bind(options.address(options.http_listen, 8080), "--http-listen").await?;
    let greeting = Greeting { urls: vec![("health", operations.url("http") + "/readyz")], admission: None };
    tasks.spawn("the health server", operations.serve(operations_router(ready.clone()), None, Default::default()));

    let mut roles =
        Roles { options, tasks, cluster: cluster.clone(), lookups, greeting, outboxes: Vec::new(), certificates: None };
    let link = match remote {
        Some(hub) => Link::Remote(hub),
        None => roles.start_hub().await?,
    };
    let mut set = None;
    rules.judges = options.runs(Role::Admission) || options.runs(Role::Audit);
    if rules.judges || options.runs(Role::Automation) {
        let mut cache = None;
        if let Some(cluster) = &cluster {
            roles.tasks.spawn("the cache", cache.insert(Cache::new(cluster).await?).clone().run());
        }
        let reloader = Reloader::start(rules, options, cluster.clone().zip(cache.clone())).await?;
        let world = reloader.subscribe();
        roles.tasks.spawn("the policy reloader", reloader.run());
        if options.runs(Role::Admission) {
            roles.start_admission(&world, cache.clone(), &link).await?;
        }
        if let Some(cache) = cache.clone().filter(|_| options.runs(Role::Automation)) {
            roles.start_automation(&world, cache, &link).await?;
        }
        if options.runs(Role::Audit) {
            roles.start_audit(&world, cache, &link).await?;
        }
        set = Some(world.borrow().set.clone());
    }
    ready.store(true, Ordering::Relaxed);
    roles.greeting.print(set.as_deref(), cluster.as_ref());
    Ok((roles.outboxes, lock))
}

async fn connect(options: &Options) -> Result<Option<Cluster>> {
    ensure!(
        options.register_url.is_none() || options.runs(Role::Admission),
        "--register-url needs the role `admission`"
    );
    if options.cluster.kubeconfig.is_none() && !Cluster::is_inside() {
        let needing_one = [
            ("--register-url", options.register_url.is_some()),
            ("--kube-context", options.cluster.kube_context.is_some()),
            ("--policy-reports", options.policy_reports.is_some()),
            ("--kubernetes-events", options.kubernetes_events),
            ("--import-events", options.import_events),
            ("--gatekeeper", options.policies.gatekeeper),
        ];
        return match needing_one.into_iter().find(|(_, given)| *given) {
            Some((flag, _)) => bail!("{flag} needs a cluster; pass --kubeconfig"),
            None => Ok(None),
        };
    }
    ensure!(
        options.policies.context.is_empty(),
        "--context stands in for a cluster; with one, policies see its objects"
    );
    options.cluster.connect().await.map(Some)
}

fn operations_router(ready: Arc<AtomicBool>) -> Router {
    let readiness = async move || match ready.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "ready\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
    };
    let metrics = async || {
        ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], METRICS.render())
    };
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness)).route("/metrics", get(metrics))
}
