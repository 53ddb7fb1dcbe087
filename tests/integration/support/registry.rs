//! Real OCI registries on loopback.

use std::net::TcpStream;

use reqwest::blocking::Client;
use sha2::{Digest, Sha256};

use super::process::{Tethered, free_ports};
use super::signing::Authority;
use super::{Folder, Value, items, json, text, wait_until};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
/// The user `robot`, with the password `hunter2`.
const HTPASSWD: &str = "robot:$2y$04$abcdefghijklmnopqrstuuV3duMsC0HpUex6N9qapiuOHHWkwRXVm";

pub struct Registry {
    pub host: String,
    pub folder: Folder,
    client: Client,
    processes: Vec<Tethered>,
}

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Registry {
    fn new() -> Self {
        let (folder, [port]) = (Folder::new(), free_ports());
        Self {
            host: format!("127.0.0.1:{port}"),
            client: super::server::client_trusting(&folder.join("none")),
            folder,
            processes: Vec::new(),
        }
    }

    /// Docker's own registry.
    pub fn docker() -> Self {
        let mut registry = Self::new();
        registry.serve_storage(&registry.host.clone(), json!({}));
        registry
    }

    pub fn crane() -> Self {
        let mut registry = Self::new();
        registry.processes.push(Tethered::spawn(
            registry.folder.path(),
            "crane",
            &format!("registry serve --address {}", registry.host),
        ));
        wait_until("the registry", || TcpStream::connect(&registry.host).is_ok());
        registry
    }

    fn serve_storage(&mut self, host: &str, mut config: Value) {
        config["version"] = "0.1".into();
        config["storage"] = json!({"filesystem": {"rootdirectory": self.folder.join("storage")}});
        config["http"]["addr"] = host.into();
        self.folder.write("registry.yaml", config.to_string());
        self.processes.push(Tethered::spawn(self.folder.path(), "docker-registry", "serve registry.yaml"));
        wait_until("the registry", || TcpStream::connect(host).is_ok());
    }

    /// Serves the same content over TLS and behind a password. Gives that host, and its CA.
    pub fn private_twin(&mut self) -> (String, String) {
        let (authority, [port]) = (Authority::new("registry"), free_ports());
        let (certificate, key) = authority.server();
        [("tls.crt", certificate.pem()), ("tls.key", key.serialize_pem()), ("htpasswd", HTPASSWD.into())]
            .iter()
            .for_each(|(name, text)| self.folder.write(name, text));
        let host = format!("127.0.0.1:{port}");
        self.serve_storage(&host, json!({"http": {"tls": {"certificate": "tls.crt", "key": "tls.key"}}, "auth": {"htpasswd": {"realm": "test", "path": "htpasswd"}}}));
        (host, authority.pem())
    }

    pub fn stop(&mut self) {
        self.processes.clear();
        wait_until("the registry to stop", || TcpStream::connect(&self.host).is_err());
    }

    /// Gives its descriptor.
    pub fn put_blob(&self, repository: &str, media_type: &str, content: &[u8]) -> Value {
        let (base, digest) = (format!("http://{}", self.host), format!("sha256:{}", hex(content)));
        let started = self.client.post(format!("{base}/v2/{repository}/blobs/uploads/")).send().unwrap();
        let location =
            reqwest::Url::parse(&base).unwrap().join(started.headers()["location"].to_str().unwrap()).unwrap();
        self.client
            .put(location)
            .query(&[("digest", &digest)])
            .body(content.to_vec())
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
        json!({"mediaType": media_type, "digest": digest, "size": content.len()})
    }

    pub fn blob(&self, repository: &str, layer: &Value) -> String {
        self.client
            .get(format!("http://{}/v2/{repository}/blobs/{}", self.host, text(&layer["digest"])))
            .send()
            .unwrap()
            .text()
            .unwrap()
    }

    pub fn manifest(&self, repository: &str, version: &str) -> Value {
        let request = self.client.get(format!("http://{}/v2/{repository}/manifests/{version}", self.host));
        request.header("Accept", format!("{MANIFEST}, {INDEX}")).send().unwrap().json().unwrap()
    }

    pub fn put_manifest(&self, repository: &str, tag: Option<&str>, manifest: &Value) -> Value {
        let body = manifest.to_string();
        let descriptor =
            json!({"mediaType": manifest["mediaType"], "digest": format!("sha256:{}", hex(&body)), "size": body.len()});
        let url =
            format!("http://{}/v2/{repository}/manifests/{}", self.host, tag.unwrap_or(text(&descriptor["digest"])));
        self.client
            .put(url)
            .header("Content-Type", text(&manifest["mediaType"]))
            .body(body)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
        descriptor
    }

    pub fn put_artifact(&self, repository: &str, tag: Option<&str>, config_type: &str, layers: Value) -> Value {
        let config = self.put_blob(repository, config_type, b"{}");
        self.put_manifest(
            repository,
            tag,
            &json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers}),
        )
    }

    /// Pushes an image unlike any other as `repository:1`.
    pub fn image(&self, repository: &str) -> Image {
        let layer = self.put_blob(repository, "application/vnd.oci.image.layer.v1.tar", &rand::random::<[u8; 16]>());
        let pushed =
            self.put_artifact(repository, Some("1"), "application/vnd.oci.image.config.v1+json", json!([layer]));
        Image {
            repository: repository.into(),
            tagged: format!("{}/{repository}:1", self.host),
            digest: text(&pushed["digest"]).into(),
        }
    }

    /// As cosign 2 does, under the tag with this suffix.
    pub fn attach_by_tag(&self, image: &Image, suffix: &str, media_type: &str, content: &[u8], annotations: &Value) {
        let mut layer = self.put_blob(&image.repository, media_type, content);
        layer["annotations"] = annotations.clone();
        self.put_artifact(
            &image.repository,
            Some(&image.tag(suffix)),
            "application/vnd.oci.image.config.v1+json",
            json!([layer]),
        );
    }

    /// As a referrer, listed under the fallback tag.
    pub fn attach(&self, image: &Image, media_type: &str, content: &[u8]) {
        let layer = self.put_blob(&image.repository, media_type, content);
        let referrer = self.put_artifact(&image.repository, None, "application/vnd.oci.empty.v1+json", json!([layer]));
        let manifests = [items(&self.manifest(&image.repository, &image.tag(""))["manifests"]), &[referrer]].concat();
        self.put_manifest(
            &image.repository,
            Some(&image.tag("")),
            &json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}),
        );
    }
}

pub struct Image {
    pub repository: String,
    pub tagged: String,
    pub digest: String,
}

impl Image {
    pub fn pinned(&self) -> String {
        format!("{}@{}", self.tagged, self.digest)
    }

    pub fn tag(&self, suffix: &str) -> String {
        self.digest.replace(':', "-") + suffix
    }
}
