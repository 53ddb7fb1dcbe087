//! Code-signing certificates, checked against the roots that a policy names.

use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use webpki::{EndEntityCert, Error, KeyUsage};

/// 1.3.6.1.5.5.7.3.3
const CODE_SIGNING: &[u8] = &[43, 6, 1, 5, 5, 7, 3, 3];

pub fn read(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().ok()
}

pub fn read_roots(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    read(pem).filter(|roots| !roots.is_empty()).context("a signer's roots are not PEM certificates")
}

/// Checks a chain, leaf first, as of now: without a trusted timestamp, no other time can be believed.
pub fn verify<'a>(
    chain: &'a [CertificateDer<'static>],
    roots: &[CertificateDer<'static>],
) -> Result<x509_parser::certificate::X509Certificate<'a>, String> {
    let (leaf, intermediates) = chain.split_first().ok_or("a signature has no certificate")?;
    let anchors: Vec<_> = roots.iter().filter_map(|root| webpki::anchor_from_trusted_cert(root).ok()).collect();
    let usage = KeyUsage::required_if_present(CODE_SIGNING);
    let verified = EndEntityCert::try_from(leaf).and_then(|leaf| {
        leaf.verify_for_usage(
            webpki::ALL_VERIFICATION_ALGS,
            &anchors,
            intermediates,
            UnixTime::now(),
            usage,
            None,
            None,
        )
        .map(drop)
    });
    verified.map_err(|error| match error {
        Error::CertExpired { .. } => "a signature's certificate has expired".into(),
        Error::UnknownIssuer | Error::InvalidSignatureForPublicKey => {
            "a signature's certificate is not from a trusted root".into()
        }
        Error::RequiredEkuNotFoundContext(_) => "a signature's certificate is not for code signing".into(),
        other => format!("a signature's certificate is not valid: {other}"),
    })?;
    x509_parser::parse_x509_certificate(leaf)
        .map(|(_, parsed)| parsed)
        .map_err(|_| "a signature's certificate is malformed".into())
}
