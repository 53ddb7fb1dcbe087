//! Certificates in a Secret that replicas share. Each generation has a CA of its own, whose key is
//! thrown away once it has signed. A new CA is trusted for a while before it is used, and an old one
//! until it expires, so whichever replica a client reaches, it can verify it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::PostParams;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use super::{Certificates, Identity, cryptography};
use crate::cluster::timely;

const LONGEST_POLL: Duration = Duration::from_secs(10);
/// For a new name: long enough for the registration, and for the kubelet to update a mounted CA.
const URGENT_NOTICE: i64 = 180;
/// Allows for clocks that differ.
const BACKDATING: i64 = 3600;
const STATE: &str = "generations.json";

pub struct SharedSecret {
    pub api: Api<Secret>,
    pub name: String,
    pub hosts: Vec<String>,
    pub lifetime: Duration,
    /// Where to keep a copy of the CA bundle.
    pub authority_path: PathBuf,
}

/// Times are seconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Generation {
    authority: String,
    certificate: String,
    key: String,
    hosts: BTreeSet<String>,
    issued: i64,
    used_from: i64,
    expires: i64,
}

impl Generation {
    fn new(hosts: BTreeSet<String>, issued: i64, used_from: i64, life: i64) -> Result<Self> {
        let parameters = |name: String, hosts: Vec<String>| {
            let mut parameters = CertificateParams::new(hosts)?;
            parameters.distinguished_name.push(DnType::CommonName, name);
            parameters.not_before = OffsetDateTime::from_unix_timestamp(issued - BACKDATING)?;
            parameters.not_after = OffsetDateTime::from_unix_timestamp(issued + life)?;
            anyhow::Ok(parameters)
        };
        let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut authority = parameters(format!("Parapet CA {:08x}", rand::random::<u32>()), Vec::new())?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let (authority, key) = (CertifiedIssuer::self_signed(authority, new_key()?)?, new_key()?);
        let mut leaf = parameters("parapet".into(), hosts.iter().cloned().collect())?;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let certificate = leaf.signed_by(&key, &authority)?.pem();
        Ok(Self {
            authority: authority.pem(),
            certificate,
            key: key.serialize_pem(),
            hosts,
            issued,
            used_from,
            expires: issued + life,
        })
    }
}

/// The generations that should exist at `now`, oldest first.
fn advance(mut generations: Vec<Generation>, hosts: &[String], life: i64, now: i64) -> Result<Vec<Generation>> {
    generations.retain(|generation| generation.expires > now);
    let notice = match generations.last() {
        None => 0,
        Some(newest) if !hosts.iter().all(|host| newest.hosts.contains(host)) => URGENT_NOTICE.min(life / 6),
        Some(newest) if (now - newest.issued) * 3 >= (newest.expires - newest.issued) * 2 => {
            ((newest.expires - now) / 2).min(life / 6)
        }
        Some(_) => return Ok(generations),
    };
    // Roles may ask for different names, and must not take each other's away.
    let hosts = hosts.iter().chain(generations.last().into_iter().flat_map(|newest| &newest.hosts)).cloned().collect();
    generations.push(Generation::new(hosts, now, now + notice, life)?);
    Ok(generations)
}

fn in_use(generations: &[Generation], now: i64) -> Option<&Generation> {
    generations.iter().rfind(|generation| generation.used_from <= now).or(generations.first())
}

impl SharedSecret {
    async fn synchronise(&self) -> Result<Identity> {
        let life = i64::try_from(self.lifetime.as_secs())?;
        loop {
            let (mut secret, now) = (timely(self.api.get(&self.name)).await?, jiff::Timestamp::now().as_second());
            let data = secret.data.get_or_insert_default();
            let stored = data.get(STATE).and_then(|state| serde_json::from_slice(&state.0).ok());
            anyhow::ensure!(
                stored.is_some() || !data.contains_key("tls.crt"),
                "it holds someone else's certificate; mount it and use --cert-dir"
            );
            let generations = advance(stored.unwrap_or_default(), &self.hosts, life, now)?;
            let current = in_use(&generations, now).context("there is no certificate")?;
            let bundle: String = generations.iter().map(|generation| generation.authority.as_str()).collect();
            let files = [
                ("tls.crt", current.certificate.clone()),
                ("tls.key", current.key.clone()),
                ("ca.crt", bundle.clone()),
                (STATE, serde_json::to_string(&generations)?),
            ];
            let files: BTreeMap<_, _> =
                files.into_iter().map(|(name, text)| (name.to_owned(), ByteString(text.into_bytes()))).collect();
            if std::mem::replace(data, files.clone()) != files {
                match tokio::time::timeout(LONGEST_POLL, self.api.replace(&self.name, &PostParams::default(), &secret))
                    .await?
                {
                    Err(kube::Error::Api(status)) if status.code == 409 => continue,
                    Err(kube::Error::Api(status)) => anyhow::bail!(status.message),
                    written => drop(written?),
                }
            }
            if std::fs::read(&self.authority_path).ok().is_none_or(|kept| kept != bundle.as_bytes()) {
                let fresh = self.authority_path.with_extension("new");
                // A full disk must not keep a renewed certificate from being used.
                let kept = std::fs::write(&fresh, &bundle).and_then(|()| std::fs::rename(fresh, &self.authority_path));
                kept.unwrap_or_else(|error| tracing::debug!(%error, "cannot keep a copy of the CA"));
            }
            let chain = vec![CertificateDer::from_pem_slice(current.certificate.as_bytes())?];
            let key =
                CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(current.key.as_bytes())?, &cryptography())?;
            return Ok(Identity { key: Arc::new(key), authority_pem: bundle.into_bytes() });
        }
    }
}

impl Certificates {
    /// Also gives the task that keeps them current.
    pub async fn in_secret(secret: SharedSecret) -> Result<(Arc<Self>, impl Future<Output = Result<()>>)> {
        let (interval, secret) = (LONGEST_POLL.min(secret.lifetime / 60), Arc::new(secret));
        let first = secret
            .synchronise()
            .await
            .with_context(|| format!("cannot use the Secret {} of --cert-secret", secret.name))?;
        let certificates = Self::new(first, secret.authority_path.clone());
        let read = move || {
            let secret = secret.clone();
            async move { secret.synchronise().await }
        };
        Ok((certificates.clone(), certificates.keep_current(interval, read)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_served_was_trusted_well_before_and_stays_trusted_after() {
        let (hosts, life, day) = (["localhost".to_owned()], 365 * 86_400, 86_400);
        let mut history: Vec<Vec<Generation>> = vec![advance(Vec::new(), &hosts, life, 0).unwrap()];
        for today in 1..800 {
            let generations = advance(history.last().unwrap().clone(), &hosts, life, today * day).unwrap();
            let served = in_use(&generations, today * day).unwrap();
            assert!(served.expires > (today + 30) * day && generations.len() <= 2);
            assert!(history[history.len().saturating_sub(30)].contains(served), "day {today}");
            assert!(generations.contains(in_use(history.last().unwrap(), (today - 1) * day).unwrap()));
            history.push(generations);
        }
        assert_eq!((history[243].len(), history[244].len()), (1, 2));
    }
}
