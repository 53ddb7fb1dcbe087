//! A directory of teams, for `policy.yaml` to call. `cargo run --example service` answers anyone;
//! given the name of Parapet's service account, it asks the cluster whose token each call carries.

mod owners;

const ADDRESS: &str = "127.0.0.1:8099";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut caller = None;
    if let Some(account) = std::env::args().nth(1) {
        caller = Some(owners::Caller {
            cluster: kube::Client::try_default().await?,
            audience: format!("http://{ADDRESS}"),
            account,
        });
    }
    let listener = tokio::net::TcpListener::bind(ADDRESS).await?;
    println!("Listening on http://{ADDRESS}/owners/TEAM");
    Ok(axum::serve(listener, owners::router(caller)).await?)
}
