//! An HTTP service on loopback, for as long as it is kept.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::runtime::Runtime;

pub struct Service {
    /// Its host and port.
    pub address: String,
    calls: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Service {
    pub fn start(router: Router) -> Self {
        Self::start_with(None, async |_| router)
    }

    /// `router` is given the address.
    pub fn start_with(tls: Option<rustls::ServerConfig>, router: impl AsyncFnOnce(&str) -> Router) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, calls) = (listener.local_addr().unwrap().to_string(), Arc::<AtomicUsize>::default());
        let counted = calls.clone();
        let router = runtime.block_on(router(&address)).layer(from_fn(move |request: Request, next: Next| {
            counted.fetch_add(1, Ordering::Relaxed);
            next.run(request)
        }));
        match tls.map(|config| tokio_rustls::TlsAcceptor::from(Arc::new(config))) {
            None => runtime.spawn(async { axum::serve(listener, router).await.unwrap() }),
            Some(acceptor) => runtime.spawn(async move {
                loop {
                    if let Ok(stream) = acceptor.accept(listener.accept().await.unwrap().0).await {
                        let service = TowerToHyperService::new(router.clone());
                        tokio::spawn(
                            hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service),
                        );
                    }
                }
            }),
        };
        Self { address, calls, _runtime: runtime }
    }

    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }
}
