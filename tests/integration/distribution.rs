//! Packs in OCI registries.

use crate::support::objects::*;
use crate::support::registry::Registry;
use crate::support::signing::Cosign;
use crate::support::*;

/// Pushes a pack whose one policy denies with its version, and gives the reference by digest.
fn publish(folder: &Folder, address: &str, version: &str) -> String {
    folder.write(
        "pack/pack.yaml",
        document("Pack", "house", json!({"title": "House rules", "version": version, "policies": [{"name": "says"}]}))
            .to_string(),
    );
    folder.write(
        "pack/says/policy.yaml",
        policy("says", on("Pod"), &format!("violation contains \"version {version}\"")).to_string(),
    );
    folder.run(&format!("policy push pack {address}")).exits(0).stdout.trim().into()
}

fn web() -> Value {
    pod("shop", "web", pod_spec("a:1"))
}

#[test]
fn packs_are_pushed_and_pulled_by_version_range_and_digest() {
    let (registry, folder) = (Registry::docker(), Folder::new());
    let address = format!("oci://{}/packs/house", registry.host);
    let digests =
        ["1.2.0", "1.10.0+build.1", "1.11.0-rc.1", "2.0.0"].map(|version| publish(&folder, &address, version));
    for (wanted, version) in [
        (format!("{address}:^1"), "1.10.0+build.1"),
        (format!("{address}:1.2.0"), "1.2.0"),
        (address.clone(), "2.0.0"),
        (format!("oci://{}", digests[2]), "1.11.0-rc.1"),
    ] {
        folder
            .pipe(&format!("check - -p {wanted}"), &web().to_string())
            .exits(1)
            .says(&format!("[says] version {version}"));
    }
    assert_eq!(publish(&folder, &address, "2.0.0"), digests[3]);
    folder.run(&format!("policy pull {address} copy")).exits(0).says("Pulled 2.0.0");
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(read("copy/says/policy.yaml"), read("pack/says/policy.yaml"));
    assert_contains(&read("copy/artifacthub-pkg.yml"), "displayName: House rules");
    assert_eq!(registry.manifest("packs/house", "2.0.0")["annotations"]["org.opencontainers.image.version"], "2.0.0");

    folder.write("pack/README.md", "changed");
    folder
        .run(&format!("policy push pack {address}"))
        .exits(2)
        .says("version 2.0.0 is there already, with other content");
    folder.run(&format!("policy push pack {address}:3.0.0")).exits(2).says("the pack's version is 2.0.0");
    folder.run(&format!("policy pull {address} copy")).exits(2).says("copy is not an empty folder");
    folder.run(&format!("policy pull {address}:^9 none")).exits(2).says("no version fits ^9");
    folder
        .run(&format!("policy pull oci://{} none", registry.image("image").tagged))
        .exits(2)
        .says("it is not a Parapet pack");
    registry.put_manifest("packs/house", Some("1.99.0"), &registry.manifest("packs/house", "1.2.0"));
    folder.run(&format!("policy pull {address}:^1 none")).exits(2).says("the tag 1.99.0 holds version 1.2.0");
    let escaping = with(
        &registry.put_blob("evil", "text/plain", b"x"),
        "/annotations/org.opencontainers.image.title",
        "../escaped.yaml".into(),
    );
    registry.put_artifact("evil", Some("1.0.0"), "application/vnd.parapet.pack.config.v1+json", json!([escaping]));
    folder
        .run(&format!("policy pull oci://{}/evil none", registry.host))
        .exits(2)
        .says("which is not a plain relative path");
    assert!(!folder.join("escaped.yaml").exists());
}

#[test]
fn a_server_follows_signed_versions_and_keeps_the_last_good_one() {
    let (mut registry, cosign, author) = (Registry::crane(), Cosign::new(), Folder::new());
    let address = format!("oci://{}/house", registry.host);
    let flags = format!("-p {address}:^1 --policies-key cosign.pub");
    let folder = Folder::with(&[("cosign.pub", &cosign.public_key())]);
    let first = publish(&author, &address, "1.0.0");
    folder
        .pipe(&format!("check - {flags}"), &web().to_string())
        .exits(2)
        .says("version 1.0.0 is refused: it is not signed");
    cosign.make(2, "sign", &first);
    let mut server = Server::start_in(folder, &format!("{flags} --mode enforce --policies-interval 200ms"));
    server.ask(&create(&web())).denies("[says] version 1.0.0");

    let second = publish(&author, &address, "1.1.0");
    wait_until("the refusal", || server.log().contains("version 1.1.0 is refused"));
    server.ask(&create(&web())).denies("[says] version 1.0.0");
    cosign.make(3, "sign", &second);
    wait_until("the new version", || server.ask(&create(&web())).message().contains("[says] version 1.1.0"));

    let broken = with(
        &registry.put_blob("house", "text/plain", b"kind: ["),
        "/annotations/org.opencontainers.image.title",
        "pack.yaml".into(),
    );
    let third =
        registry.put_artifact("house", Some("1.2.0"), "application/vnd.parapet.pack.config.v1+json", json!([broken]));
    cosign.make(2, "sign", &format!("{}/house@{}", registry.host, text(&third["digest"])));
    wait_until("the complaint", || server.log().contains("does not load"));
    registry.stop();
    server.restart();
    assert_contains(&server.log(), "using the last good copy");
    server.ask(&create(&web())).denies("[says] version 1.1.0");
}
