//! `parapet serve`: starts the roles and supervises them.

mod greeting;
mod options;
mod reload;
mod tasks;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;

pub use options::Options;
use reload::Reloader;
use tasks::Tasks;

use super::Exit;
use super::rules::Rules;
use crate::admission::Admission;
use crate::cluster::certificates::Certificates;
use crate::cluster::registration::Registration;
use crate::cluster::{Cache, Cluster};
use crate::ledger::{Ledger, Outbox};
use crate::listener::Listener;
use crate::metrics::METRICS;
use crate::policy::Mode;

pub async fn run(options: Options) -> Result<Exit> {
    options.start_logging()?;
    let mut tasks = Tasks::new()?;
    let stop = tasks.stop.clone();
    let Some(started) = stop.run_until_cancelled(start(&options, &mut tasks)).await else { return Ok(Exit::Clean) };
    let outbox = started?;
    let ended = tasks.supervise().await;
    outbox.flush().await;
    ended.map(|()| Exit::Clean)
}

async fn start(options: &Options, tasks: &mut Tasks) -> Result<Outbox> {
    let cluster = connect(options).await?;
    let mut settings = options.policies.engine.settings(cluster.as_ref());
    settings.audit_only = options.audit_only;
    let rules = Rules::load(&options.policies, Mode::Audit, settings)?;
    let mut cache = None;
    if let Some(cluster) = &cluster {
        tasks.spawn("the cache", cache.insert(Cache::new(cluster).await?).clone().run());
    }

    let ready = Arc::new(AtomicBool::new(false));
    let operations = Listener::bind(options.address(options.http_listen, 8080), "--http-listen").await?;
    let mut urls = vec![("health", operations.url("http") + "/readyz")];
    tasks.spawn("the health server", operations.serve(operations_router(ready.clone()), None, Default::default()));

    let reloader = Reloader::start(rules, options, cluster.clone().zip(cache)).await?;
    let world = reloader.subscribe();
    tasks.spawn("the policy reloader", reloader.run());

    let folder = &options.data.data_dir;
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}; choose another --data-dir", folder.display()))?;
    let (outbox, writer) = Outbox::open(folder, i64::from(options.outbox_limit) << 20).await?;
    let ledger = Ledger::open(folder).await?;
    tasks.spawn("the outbox", writer.run());
    tasks.spawn(
        "the courier",
        outbox.clone().courier(move |batch| {
            let ledger = ledger.clone();
            async move { ledger.ingest(batch).await }
        }),
    );

    let listener = Listener::bind(options.address(options.listen, 8443), "--listen").await?;
    let certificates = Certificates::open(&options.cert_dir, options.certificate_hosts(listener.address))?;
    let review_url = listener.url("https") + "/validate";
    urls.insert(0, ("admission", review_url.clone()));
    let router = Admission::router(world.clone(), cluster.as_ref(), outbox.clone());
    tasks.serve("the admission server", listener.serve(router, Some(certificates.acceptor()?), tasks.stop.clone()));
    tasks.spawn("the certificate reloader", certificates.clone().keep_current());

    if let Some((cluster, url)) = cluster.as_ref().zip(options.register_url.as_ref()) {
        let registration = Registration {
            client: cluster.client.clone(),
            name: options.register_name.clone(),
            url: url.as_str().trim_end_matches('/').into(),
            world: world.clone(),
            certificates: certificates.clone(),
        };
        registration.apply().await.with_context(|| format!("cannot register the webhooks with {}", cluster.url))?;
        tasks.spawn("the registration", registration.maintain());
    }
    ready.store(true, Ordering::Relaxed);
    let set = world.borrow().set.clone();
    greeting::print(&set, cluster.as_ref(), &urls, Some((&review_url, &certificates.authority_path())));
    Ok(outbox)
}

async fn connect(options: &Options) -> Result<Option<Cluster>> {
    if options.cluster.kubeconfig.is_none() && !Cluster::is_inside() {
        ensure!(options.register_url.is_none(), "--register-url needs a cluster; pass --kubeconfig");
        ensure!(
            options.cluster.kube_context.is_none(),
            "--kube-context needs --kubeconfig; serve touches no cluster without it"
        );
        return Ok(None);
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
