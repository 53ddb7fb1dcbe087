//! Certificates in a folder: made if there are none, reloaded when the files change.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use time::OffsetDateTime;

use super::{Certificates, Identity, cryptography};

const AUTHORITY_NAME: &str = "Parapet self-signed CA";
const AUTHORITY_DAYS: i64 = 3650;
const LEAF_DAYS: i64 = 365;

impl Certificates {
    /// Also gives the task that keeps them current. `hosts` are the names that a certificate made here must be good for.
    pub fn in_folder(folder: PathBuf, hosts: Vec<String>) -> Result<(Arc<Self>, impl Future<Output = Result<()>>)> {
        if !folder.join("tls.crt").exists() && !folder.join("tls.key").exists() {
            create(&folder, &hosts).with_context(|| {
                format!("cannot make a certificate in {}; choose another --cert-dir", folder.display())
            })?;
        }
        renew_if_due(&folder, &hosts)?;
        let certificates = Self::new(load(&folder)?, authority_path(&folder));
        // Polls, because a mounted Secret changes by a symlink swap that file watches miss.
        let read = move || std::future::ready(renew_if_due(&folder, &hosts).and_then(|()| load(&folder)));
        Ok((certificates.clone(), certificates.keep_current(Duration::from_secs(1), read)))
    }
}

fn authority_path(folder: &Path) -> PathBuf {
    Some(folder.join("ca.crt"))
        .filter(|path| path.metadata().is_ok_and(|file| file.len() > 0))
        .unwrap_or_else(|| folder.join("tls.crt"))
}

pub(super) fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!chain.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(chain)
}

fn load(folder: &Path) -> Result<Identity> {
    let (chain_path, key_path, authority) = (folder.join("tls.crt"), folder.join("tls.key"), authority_path(folder));
    let chain = read_chain(&chain_path)?;
    let key = PrivateKeyDer::from_pem_file(&key_path)
        .with_context(|| format!("cannot read a PEM key from {}", key_path.display()))?;
    let key = CertifiedKey::from_der(chain, key, &cryptography())
        .with_context(|| format!("{} is not the key of {}", key_path.display(), chain_path.display()))?;
    read_chain(&authority)?;
    Ok(Identity { key: Arc::new(key), authority_pem: std::fs::read(authority)? })
}

fn parameters(name: &str, hosts: &[String], days: i64) -> Result<CertificateParams> {
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.not_before = OffsetDateTime::now_utc() - time::Duration::hours(1);
    parameters.not_after = OffsetDateTime::now_utc() + time::Duration::days(days);
    Ok(parameters)
}

fn create(folder: &Path, hosts: &[String]) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    if !(folder.join("ca.crt").exists() && folder.join("ca.key").exists()) {
        ensure!(!folder.join("ca.crt").exists(), "it holds a ca.crt but no tls.crt");
        let mut authority = parameters(AUTHORITY_NAME, &[], AUTHORITY_DAYS)?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        write_private(&folder.join("ca.key"), &key.serialize_pem())?;
        std::fs::write(folder.join("ca.crt"), authority.self_signed(&key)?.pem())?;
    }
    issue(folder, hosts)
}

fn issue(folder: &Path, hosts: &[String]) -> Result<()> {
    let read = |name| std::fs::read_to_string(folder.join(name));
    let issuer = Issuer::from_ca_cert_pem(&read("ca.crt")?, KeyPair::from_pem(&read("ca.key")?)?)?;
    let mut leaf = parameters("parapet", hosts, LEAF_DAYS)?;
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    write_private(&folder.join("tls.key"), &key.serialize_pem())?;
    Ok(std::fs::write(folder.join("tls.crt"), leaf.signed_by(&key, &issuer)?.pem())?)
}

/// Reissues a leaf made here once two thirds of its life are over, or if it lacks one of `hosts`.
fn renew_if_due(folder: &Path, hosts: &[String]) -> Result<()> {
    let Some(der) = read_chain(&folder.join("tls.crt"))?.into_iter().next() else { return Ok(()) };
    let (_, leaf) = x509_parser::parse_x509_certificate(&der).context("tls.crt is not a certificate")?;
    if !leaf.issuer().to_string().contains(AUTHORITY_NAME) || !folder.join("ca.key").exists() {
        return Ok(());
    }
    let parsed = ParsedCertificate::try_from(&der)?;
    let covers = |host: &String| {
        ServerName::try_from(host.as_str()).is_ok_and(|name| rustls::client::verify_server_name(&parsed, &name).is_ok())
    };
    let is_young = leaf.validity().time_to_expiration().is_some_and(|left| left.whole_days() > LEAF_DAYS / 3);
    if is_young && hosts.iter().all(covers) {
        Ok(())
    } else {
        issue(folder, hosts).context("cannot renew the certificate")
    }
}

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)?.write_all(text.as_bytes())
}
