//! Stands between Parapet and the real API server, to delay or cut its watches.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::Response;
use tokio::sync::watch;

use super::{Folder, json};

#[derive(Clone, Copy, Default)]
struct Weather {
    held: bool,
    /// Raised to expire every open watch.
    storms: usize,
}

pub struct Relay {
    pub kubeconfig: String,
    weather: watch::Sender<Weather>,
    _runtime: tokio::runtime::Runtime,
    _folder: Folder,
}

impl Relay {
    pub fn start(upstream: &str, token: &str, authority: &[u8]) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let weather = watch::Sender::new(Weather::default());
        let certificates = reqwest::Certificate::from_pem_bundle(authority).unwrap();
        let target = Arc::new((
            reqwest::Client::builder().no_proxy().tls_certs_only(certificates).build().unwrap(),
            upstream.to_owned(),
            token.to_owned(),
        ));
        let observed = weather.subscribe();
        let router = axum::Router::new().fallback(move |request| forward(target.clone(), observed.clone(), request));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "relay", "users": [{"name": "relay", "user": {}}],
            "clusters": [{"name": "relay", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "contexts": [{"name": "relay", "context": {"cluster": "relay", "user": "relay"}}],
        });
        runtime.spawn(axum::serve(listener, router).into_future());
        let folder = Folder::with(&[("kubeconfig", &config.to_string())]);
        Self {
            kubeconfig: folder.join("kubeconfig").display().to_string(),
            weather,
            _runtime: runtime,
            _folder: folder,
        }
    }

    /// From now on, watches deliver nothing.
    pub fn hold_watches(&self) {
        self.weather.send_modify(|weather| weather.held = true);
    }

    /// Ends every watch with 410 Gone, so that what was held is never delivered.
    pub fn expire_watches(&self) {
        self.weather.send_modify(|weather| *weather = Weather { held: false, storms: weather.storms + 1 });
    }
}

async fn forward(
    target: Arc<(reqwest::Client, String, String)>,
    weather: watch::Receiver<Weather>,
    request: Request,
) -> Response<Body> {
    let ((client, upstream, token), (mut head, body)) = (&*target, request.into_parts());
    head.headers.remove("host");
    head.headers.remove("authorization");
    let storms = weather.borrow().storms;
    let sent = client.request(head.method, format!("{upstream}{}", head.uri)).headers(head.headers).bearer_auth(token);
    let reply = sent.body(axum::body::to_bytes(body, usize::MAX).await.unwrap()).send().await.unwrap();
    let response = Response::builder().status(reply.status()).header("content-type", "application/json");
    if !head.uri.query().unwrap_or_default().contains("watch=true") {
        return response.body(reply.bytes().await.unwrap().into()).unwrap();
    }
    let events = futures::stream::unfold(Some((reply, weather, Vec::new())), move |state| async move {
        let (mut reply, mut weather, mut buffer) = state?;
        loop {
            let now = *weather.borrow_and_update();
            if now.storms > storms {
                let gone = json!({"type": "ERROR", "object": {"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}});
                return Some((Ok::<_, std::io::Error>(format!("{gone}\n").into_bytes()), None));
            }
            if let Some(end) = buffer.iter().rposition(|byte| *byte == b'\n').filter(|_| !now.held) {
                return Some((Ok(buffer.drain(..=end).collect()), Some((reply, weather, buffer))));
            }
            tokio::select! {
                chunk = reply.chunk() => buffer.extend(chunk.ok()??),
                changed = weather.changed() => changed.ok()?,
            }
        }
    });
    response.body(Body::from_stream(events)).unwrap()
}
