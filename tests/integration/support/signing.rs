//! Signers: the real cosign, with every public service switched off, and throw-away authorities
//! that stand in for Fulcio, Rekor and Notation.

use std::process::Command;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use coset::{CoseSign1Builder, HeaderBuilder, RegisteredLabelWithPrivate, TaggedCborSerializable, iana};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, CustomExtension, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use sha2::{Digest, Sha256};
use time::{Duration, OffsetDateTime};

use super::registry::{Image, hex};
use super::{Folder, Ran, Value, json};

pub const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
pub const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
pub const ISSUER: &str = "https://issuer.example";

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

/// One key pair, in both versions of cosign.
pub struct Cosign {
    pub folder: Folder,
    pub key: KeyPair,
}

impl Cosign {
    pub fn new() -> Self {
        let key = new_key();
        let folder = Folder::with(&[
            ("plain.key", &key.serialize_pem()),
            ("services.json", r#"{"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"}"#),
            ("root.json", r#"{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#),
        ]);
        let cosign = Self { folder, key };
        cosign.run("cosign", "import-key-pair --key plain.key --output-key-prefix cosign");
        cosign
    }

    pub fn public_key(&self) -> String {
        self.key.public_key_pem()
    }

    fn run(&self, program: &str, arguments: &str) {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.folder.path()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.folder.path())
            .env("COSIGN_PASSWORD", "");
        Ran::of(&mut command, "").exits(0);
    }

    /// `act` is `sign` or `attest`, with any more flags.
    pub fn make(&self, version: u8, act: &str, reference: &str) {
        let (program, offline) = match version {
            2 => ("cosign2", "--tlog-upload=false"),
            _ => ("cosign", "--signing-config services.json --trusted-root root.json"),
        };
        self.run(program, &format!("{act} --yes --key cosign.key {offline} {reference}"));
    }

    pub fn sign(&self, version: u8, image: &Image) {
        self.make(version, "sign", &image.pinned());
    }

    pub fn attest(&self, version: u8, image: &Image, predicate_type: &str, predicate: &Value) {
        self.folder.write("predicate.json", predicate.to_string());
        self.make(version, &format!("attest --predicate predicate.json --type {predicate_type}"), &image.pinned());
    }
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Self(CertifiedIssuer::self_signed(parameters, new_key()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn der(&self) -> rustls::pki_types::CertificateDer<'static> {
        self.0.der().clone()
    }

    /// For a TLS server on loopback, or a client.
    pub fn server(&self) -> (Certificate, KeyPair) {
        self.named("127.0.0.1")
    }

    pub fn named(&self, name: &str) -> (Certificate, KeyPair) {
        let key = new_key();
        (CertificateParams::new([name.into()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    /// Valid for twenty minutes, until `minutes_left` from now.
    pub fn code_signing(&self, key: &KeyPair, email: &str, minutes_left: i64) -> Certificate {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::OrganizationName, "Acme, Inc.");
        parameters.distinguished_name.push(DnType::CommonName, email);
        parameters.subject_alt_names = vec![SanType::Rfc822Name(email.try_into().unwrap())];
        parameters.not_after = OffsetDateTime::now_utc() + Duration::minutes(minutes_left);
        parameters.not_before = parameters.not_after - Duration::minutes(20);
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        parameters.custom_extensions =
            vec![CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 57264, 1, 1], ISSUER.into())];
        parameters.signed_by(key, &self.0).unwrap()
    }

    /// A media type and an envelope, as Notation makes them.
    pub fn notation(&self, as_cose: bool, digest: &str, name: &str, minutes_left: i64) -> (&'static str, Vec<u8>) {
        const SCHEME: &str = "io.cncf.notary.signingScheme";
        let (key, content_type) = (new_key(), "application/vnd.cncf.notary.payload.v1+json");
        let chain = [self.code_signing(&key, name, minutes_left).der().to_vec(), self.der().to_vec()];
        let signer = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key.serialize_der()).unwrap();
        let sign =
            |message: &[u8]| signer.sign(&aws_lc_rs::rand::SystemRandom::new(), message).unwrap().as_ref().to_vec();
        let payload = json!({"targetArtifact": {"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": digest, "size": 1}}).to_string();
        if as_cose {
            let protected = HeaderBuilder::new().algorithm(iana::Algorithm::ES256).content_type(content_type.into());
            let protected = protected
                .add_critical_label(RegisteredLabelWithPrivate::Text(SCHEME.into()))
                .text_value(SCHEME.into(), "notary.x509".into());
            let unprotected = HeaderBuilder::new().value(33, chain.map(coset::cbor::Value::Bytes).to_vec().into());
            let envelope = CoseSign1Builder::new()
                .protected(protected.build())
                .unprotected(unprotected.build())
                .payload(payload.into());
            return ("application/cose", envelope.create_signature(&[], sign).build().to_tagged_vec().unwrap());
        }
        let protected = json!({"alg": "ES256", "cty": content_type, "crit": [SCHEME], SCHEME: "notary.x509"});
        let [protected, payload] = [protected.to_string(), payload].map(|text| BASE64_URL_SAFE_NO_PAD.encode(text));
        let signature = BASE64_URL_SAFE_NO_PAD.encode(sign(format!("{protected}.{payload}").as_bytes()));
        let envelope = json!({"protected": protected, "payload": payload, "signature": signature, "header": {"x5c": chain.map(base64)}});
        ("application/jose+json", envelope.to_string().into())
    }
}

/// A certificate authority and a transparency log.
pub struct Sigstore {
    pub authority: Authority,
    pub log: KeyPair,
}

/// Keyless certificates expired an hour ago, so only the log can vouch for the time.
const MINUTES_LEFT: i64 = -60;

impl Sigstore {
    pub fn new() -> Self {
        Self { authority: Authority::new("fulcio"), log: new_key() }
    }

    fn log_id(&self) -> Vec<u8> {
        Sha256::digest(self.log.subject_public_key_info()).to_vec()
    }

    pub fn trusted_root(&self) -> String {
        let always = json!({"start": "2020-01-01T00:00:00Z"});
        let key = json!({"rawBytes": base64(self.log.subject_public_key_info()), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": always});
        let chain = json!({"certificates": [{"rawBytes": base64(self.authority.der())}]});
        let root = json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [{"baseUrl": "https://log.example", "hashAlgorithm": "SHA2_256", "publicKey": key, "logId": {"keyId": base64(self.log_id())}}],
            "certificateAuthorities": [{"subject": {"organization": "test", "commonName": "fulcio"}, "uri": "https://ca.example", "certChain": chain, "validFor": always}],
        });
        root.to_string()
    }

    /// The log's promise for an entry made this many minutes after the certificate's end.
    fn promise(&self, entry: &Value, minutes_late: i64) -> Value {
        let time = jiff::Timestamp::now().as_second() + (MINUTES_LEFT + minutes_late) * 60;
        let payload = json!({"body": base64(entry.to_string()), "integratedTime": time, "logID": hex(self.log.subject_public_key_info()), "logIndex": 0});
        json!({"SignedEntryTimestamp": base64(self.log.sign(payload.to_string().as_bytes()).unwrap()), "Payload": payload})
    }

    /// The payload and the annotations of a cosign 2 layer.
    pub fn layer(&self, image: &Image, email: &str) -> (Vec<u8>, Value) {
        let (key, payload) = (new_key(), json!({"critical": {"image": {"docker-manifest-digest": image.digest}, "type": "cosign container image signature"}}).to_string());
        let (certificate, signature) = (
            self.authority.code_signing(&key, email, MINUTES_LEFT).pem(),
            base64(key.sign(payload.as_bytes()).unwrap()),
        );
        let spec = json!({"data": {"hash": {"algorithm": "sha256", "value": hex(&payload)}}, "signature": {"content": signature, "publicKey": {"content": base64(&certificate)}}});
        let promise = self.promise(&json!({"apiVersion": "0.0.1", "kind": "hashedrekord", "spec": spec}), -5);
        let annotations = json!({"dev.cosignproject.cosign/signature": signature, "dev.sigstore.cosign/certificate": certificate, "dev.sigstore.cosign/bundle": promise.to_string()});
        (payload.into(), annotations)
    }

    /// A cosign 3 bundle, as the only entry of the log.
    pub fn bundle(&self, image: &Image, email: &str, minutes_late: i64) -> Value {
        let (key, payload_type) = (new_key(), "application/vnd.in-toto+json");
        let subject = json!([{"digest": {"sha256": image.digest.trim_start_matches("sha256:")}}]);
        let statement = json!({"_type": "https://in-toto.io/Statement/v1", "subject": subject, "predicateType": "https://sigstore.dev/cosign/sign/v1"}).to_string();
        let signature = base64(
            key.sign(
                format!("DSSEv1 {} {payload_type} {} {statement}", payload_type.len(), statement.len()).as_bytes(),
            )
            .unwrap(),
        );
        let certificate = self.authority.code_signing(&key, email, MINUTES_LEFT);
        let envelope =
            json!({"payload": base64(&statement), "payloadType": payload_type, "signatures": [{"sig": signature}]});
        let hash = |text: &str| json!({"algorithm": "sha256", "value": hex(text)});
        let signatures = json!([{"signature": signature, "verifier": base64(certificate.pem())}]);
        let entry = json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": {"envelopeHash": hash(&envelope.to_string()), "payloadHash": hash(&statement), "signatures": signatures}});
        let (promise, root) = (self.promise(&entry, minutes_late), base64(Sha256::digest(format!("\0{entry}"))));
        let note = format!("log.example - 1\n1\n{root}\n");
        let checkpoint = format!(
            "{note}\n— log.example {}\n",
            base64([&self.log_id()[..4], &self.log.sign(note.as_bytes()).unwrap()].concat())
        );
        let logged = json!({
            "logIndex": "0", "logId": {"keyId": base64(self.log_id())}, "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": promise["Payload"]["integratedTime"].to_string(), "canonicalizedBody": promise["Payload"]["body"],
            "inclusionPromise": {"signedEntryTimestamp": promise["SignedEntryTimestamp"]},
            "inclusionProof": {"logIndex": "0", "treeSize": "1", "rootHash": root, "hashes": [], "checkpoint": {"envelope": checkpoint}},
        });
        let material = json!({"certificate": {"rawBytes": base64(certificate.der())}, "tlogEntries": [logged]});
        json!({"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope})
    }
}
