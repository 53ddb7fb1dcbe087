//! The CA bundle to register. Kubelets swap a mounted certificate at different times, so the CAs
//! that other replicas registered stay trusted for a while.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use x509_parser::pem::Pem;

const OVERLAP: Duration = Duration::from_secs(300);

/// When each CA that is not this replica's own was first seen.
#[derive(Default)]
pub struct Overlap(HashMap<Vec<u8>, Instant>);

fn certificates(pem: &[u8]) -> BTreeSet<Vec<u8>> {
    Pem::iter_from_buffer(pem).map_while(Result::ok).map(|pem| pem.contents).collect()
}

impl Overlap {
    pub fn is_pending(&self) -> bool {
        !self.0.is_empty()
    }

    /// `own` is PEM; `stored` and the result are PEM in base64.
    pub fn bundle(&mut self, own: &[u8], stored: &str, now: Instant) -> String {
        let (mut wanted, found) =
            (certificates(own), certificates(&BASE64_STANDARD.decode(stored).unwrap_or_default()));
        let is_live = |der: &&Vec<u8>| {
            x509_parser::parse_x509_certificate(der).is_ok_and(|(_, parsed)| parsed.validity().is_valid())
        };
        let first_seen = |der: &Vec<u8>| (der.clone(), self.0.get(der).copied().unwrap_or(now));
        self.0 = found.difference(&wanted).filter(is_live).map(first_seen).collect();
        let mut pem = own.to_vec();
        for (der, _) in self.0.iter().filter(|(_, since)| now.duration_since(**since) < OVERLAP) {
            pem.extend(
                format!("\n-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(der))
                    .bytes(),
            );
            wanted.insert(der.clone());
        }
        if wanted == found { stored.into() } else { BASE64_STANDARD.encode(pem) }
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    #[test]
    fn replicas_agree_on_both_cas_and_later_drop_the_old_one() {
        let [old, new] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["a".into()]).unwrap().cert.pem());
        let (start, mut swapped) = (Instant::now(), Overlap::default());
        let both = swapped.bundle(new.as_bytes(), &BASE64_STANDARD.encode(&old), start);
        assert_eq!(certificates(&BASE64_STANDARD.decode(&both).unwrap()).len(), 2);
        assert_eq!(Overlap::default().bundle(old.as_bytes(), &both, start), both);
        assert_eq!(swapped.bundle(new.as_bytes(), &both, start + OVERLAP), BASE64_STANDARD.encode(&new));
    }
}
