//! `verifyImages`, against real registries and both versions of cosign.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use crate::support::objects::*;
use crate::support::registry::{Image, Registry};
use crate::support::signing::*;
use crate::support::*;

fn verifying(host: &str, mut rule: Value) -> Value {
    rule["images"] = json!([format!("{host}/*")]);
    document("Policy", "signed", json!({"match": {"kinds": ["Pod"]}, "verifyImages": [rule]}))
}

fn serve(policy: &Value, flags: &str) -> Server {
    Server::start_in(rules(&[policy]), &format!("-p rules.yaml --mode enforce {flags}"))
}

fn running(image: &str) -> Value {
    create(&pod("shop", "web", pod_spec(image)))
}

#[track_caller]
fn denies(server: &Server, image: &Image, complaint: &str) {
    server
        .ask(&running(&image.tagged))
        .denies(&format!("[signed] container \"app\" uses image \"{}\", {complaint}", image.tagged));
}

#[track_caller]
fn distrusts(server: &Server, image: &Image, why: &str) {
    denies(server, image, &format!("which has no trusted signature: {why}"));
}

#[test]
fn both_versions_of_cosign_are_verified_and_every_forgery_is_denied() {
    let (registry, ours, theirs) = (Registry::docker(), Cosign::new(), Cosign::new());
    let server =
        serve(&verifying(&registry.host, json!({"signers": [{"key": ours.public_key()}]})), "--lookup-ttl 1ms");
    denies(&server, &registry.image("unsigned"), "which has no signature");
    server.ask(&running(&format!("{}/absent:1", registry.host))).denies("[signed] container \"app\" uses image");
    for version in [2, 3] {
        let [signed, foreign, copied, altered] =
            ["signed", "foreign", "copied", "altered"].map(|name| registry.image(&format!("{name}{version}")));
        ours.sign(version, &signed);
        server.ask(&running(&signed.tagged)).allows();
        theirs.sign(version, &foreign);
        distrusts(&server, &foreign, "a signature does not match the key");

        let attached = match version {
            2 => signed.tag(".sig"),
            _ => text(&registry.manifest(&signed.repository, &signed.tag(""))["manifests"][0]["digest"]).into(),
        };
        let layer = &registry.manifest(&signed.repository, &attached)["layers"][0];
        let genuine = registry.blob(&signed.repository, layer);
        let retarget = |payload: &str| {
            payload.replace(signed.digest.trim_start_matches("sha256:"), altered.digest.trim_start_matches("sha256:"))
        };
        if version == 2 {
            registry.attach_by_tag(&copied, ".sig", SIMPLE_SIGNING, genuine.as_bytes(), &layer["annotations"]);
            registry.attach_by_tag(
                &altered,
                ".sig",
                SIMPLE_SIGNING,
                retarget(&genuine).as_bytes(),
                &layer["annotations"],
            );
        } else {
            let bundle: Value = serde_json::from_str(&genuine).unwrap();
            let payload =
                base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text(&bundle["dsseEnvelope"]["payload"]))
                    .unwrap();
            let changed =
                with(&bundle, "/dsseEnvelope/payload", base64(retarget(&String::from_utf8(payload).unwrap())).into());
            registry.attach(&copied, BUNDLE, genuine.as_bytes());
            registry.attach(&altered, BUNDLE, changed.to_string().as_bytes());
        }
        distrusts(&server, &copied, "a signature is for another image");
        distrusts(&server, &altered, "a signature does not match the key");

        let moved = registry.image(&signed.repository);
        denies(&server, &moved, "which has no signature");
        server.ask(&running(&signed.pinned())).allows();
    }
}

#[test]
fn signers_are_counted_and_a_key_file_is_reloaded() {
    let (registry, first, second) = (Registry::crane(), Cosign::new(), Cosign::new());
    let (once, twice) = (registry.image("once"), registry.image("twice"));
    [(&first, 2, &once), (&first, 3, &once), (&first, 2, &twice), (&second, 3, &twice)]
        .into_iter()
        .for_each(|(signer, version, image)| signer.sign(version, image));
    // The first key is listed twice, and must still count once.
    let signers = json!([{"key": first.public_key()}, {"key": first.public_key()}, {"key": {"file": "second.pub"}}]);
    let folder = rules(&[&verifying(&registry.host, json!({"signers": signers, "require": 2}))]);
    folder.write("keys/second.pub", second.public_key());
    let server = Server::start_in(folder, "-p rules.yaml --mode enforce");
    server.ask(&running(&twice.tagged)).allows();
    denies(&server, &once, "which has a signature from 1 of the 2 signers required");
    server.folder.write("keys/second.pub", new_key().public_key_pem());
    denies(&server, &twice, "which has a signature from 1 of the 2 signers required");
    server.folder.write("keys/second.pub", "nonsense");
    server.ask(&running(&twice.tagged)).denies(&format!(
        "[signed] could not be evaluated: image {}: a signer's key is not a PEM public key",
        twice.tagged
    ));

    let all = json!({"signers": [{"key": first.public_key()}, {"key": second.public_key()}], "require": "all"});
    let server = serve(&verifying(&registry.host, all), "");
    server.ask(&running(&twice.tagged)).allows();
    denies(&server, &once, "which has a signature from 1 of the 2");
}

#[test]
fn attestations_must_meet_their_conditions() {
    const SCAN: &str = "https://example.com/scan";
    let (registry, cosign) = (Registry::crane(), Cosign::new());
    let scan = |days_ago: i64, severity: &str| json!({"finished": jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days_ago), "findings": [{"id": "CVE-1", "severity": severity}]});
    let condition = json!({
        "type": SCAN, "cel": "now - timestamp(predicate.finished) < duration('168h')", "message": "the scan is over 7 days old",
        "rego": "package scan\nviolation contains finding.id if { some finding in input.predicate.findings; finding.severity == \"critical\" }",
    });
    let rule = json!({"signers": [{"key": cosign.public_key()}], "signature": false, "attestations": [condition]});
    let server = serve(&verifying(&registry.host, rule), "");
    let [clean, stale, critical, other] = ["clean", "stale", "critical", "other"].map(|name| registry.image(name));
    cosign.attest(2, &clean, SCAN, &scan(1, "low"));
    cosign.attest(3, &stale, SCAN, &scan(8, "low"));
    cosign.attest(3, &critical, SCAN, &scan(1, "critical"));
    cosign.attest(3, &other, "https://example.com/sbom", &scan(1, "low"));
    server.ask(&running(&clean.tagged)).allows();
    denies(&server, &stale, &format!("whose {SCAN} attestation falls short: the scan is over 7 days old"));
    denies(&server, &critical, &format!("whose {SCAN} attestation falls short: CVE-1"));
    denies(&server, &other, &format!("which has no {SCAN} attestation"));
    let server = serve(&verifying(&registry.host, json!({"signers": [{"key": cosign.public_key()}]})), "");
    denies(&server, &other, "which has no signature");
}

#[test]
fn certificates_must_be_current_and_from_a_trusted_root() {
    let (registry, cosign, authority) = (Registry::crane(), Cosign::new(), Authority::new("ours"));
    let signed_with = |name: &str, authority: &Authority, email: &str, minutes_left| {
        let image = registry.image(name);
        cosign.folder.write("leaf.crt", authority.code_signing(&cosign.key, email, minutes_left).pem());
        cosign.make(2, "sign --certificate leaf.crt", &image.pinned());
        image
    };
    let server = serve(
        &verifying(
            &registry.host,
            json!({"signers": [{"certificate": {"roots": authority.pem(), "subject": "*@ci.example"}}]}),
        ),
        "",
    );
    server.ask(&running(&signed_with("good", &authority, "a@ci.example", 10).tagged)).allows();
    distrusts(
        &server,
        &signed_with("expired", &authority, "a@ci.example", -1),
        "a signature's certificate has expired",
    );
    distrusts(
        &server,
        &signed_with("stranger", &authority, "a@other.example", 10),
        "a signature's certificate is for another subject",
    );
    distrusts(
        &server,
        &signed_with("foreign", &Authority::new("ours"), "a@ci.example", 10),
        "a signature's certificate is not from a trusted root",
    );
}

#[test]
fn keyless_signatures_need_the_identity_the_authority_and_the_log() {
    let (registry, sigstore) = (Registry::crane(), Sigstore::new());
    let signer = |issuer| json!({"signers": [{"keyless": {"issuer": issuer, "subject": "*@ci.example", "trustedRoot": sigstore.trusted_root()}}]});
    let server = serve(&verifying(&registry.host, signer(ISSUER)), "");
    let bundled = |name: &str, make: &dyn Fn(&Image) -> Value| {
        let image = registry.image(name);
        registry.attach(&image, BUNDLE, make(&image).to_string().as_bytes());
        image
    };
    let genuine = |image: &Image| sigstore.bundle(image, "a@ci.example", -5);
    let good = bundled("good", &genuine);
    server.ask(&running(&good.tagged)).allows();
    distrusts(
        &serve(&verifying(&registry.host, signer("https://other.example")), ""),
        &good,
        "a signature is by a@ci.example at https://issuer.example",
    );
    distrusts(
        &server,
        &bundled("stranger", &|image| sigstore.bundle(image, "a@other.example", -5)),
        "a signature is by a@other.example",
    );
    let same_log = || rcgen::KeyPair::from_pem(&sigstore.log.serialize_pem()).unwrap();
    let proof = "/verificationMaterial/tlogEntries/0/inclusionProof";
    type Forger<'a> = &'a dyn Fn(&Image) -> Value;
    let forgeries: [(&str, Forger); 5] = [
        ("expired", &|image| sigstore.bundle(image, "a@ci.example", 5)),
        ("foreign", &|image| {
            Sigstore { authority: Authority::new("fulcio"), log: same_log() }.bundle(image, "a@ci.example", -5)
        }),
        ("unlogged", &|image| with(&genuine(image), "/verificationMaterial/tlogEntries", json!([]))),
        ("unproven", &|image| with(&genuine(image), proof, Value::Null)),
        ("misproven", &|image| with(&genuine(image), proof, genuine(&good).pointer(proof).unwrap().clone())),
    ];
    for (name, forge) in forgeries {
        distrusts(&server, &bundled(name, forge), "a keyless signature does not verify");
    }

    let (older, unlogged) = (registry.image("older"), registry.image("older-unlogged"));
    let (payload, annotations) = sigstore.layer(&older, "a@ci.example");
    registry.attach_by_tag(&older, ".sig", SIMPLE_SIGNING, &payload, &annotations);
    server.ask(&running(&older.tagged)).allows();
    let (payload, own) = sigstore.layer(&unlogged, "a@ci.example");
    let borrowed = with(&own, "/dev.sigstore.cosign~1bundle", annotations["dev.sigstore.cosign/bundle"].clone());
    registry.attach_by_tag(&unlogged, ".sig", SIMPLE_SIGNING, &payload, &borrowed);
    distrusts(&server, &unlogged, "a keyless signature does not verify");
}

#[test]
fn notation_envelopes_need_the_trust_store_and_a_trusted_identity() {
    let (registry, authority) = (Registry::crane(), Authority::new("notary"));
    let trusted =
        json!({"trustStore": authority.pem(), "trustedIdentities": ["x509.subject: O=Acme\\, Inc., CN=a@ci.example"]});
    let server = serve(&verifying(&registry.host, json!({"signers": [{"notation": trusted}]})), "");
    for as_cose in [false, true] {
        let attached = |name: &str, make: &dyn Fn(&str) -> (&'static str, Vec<u8>)| {
            let image = registry.image(&format!("{name}-{as_cose}"));
            let (media_type, envelope) = make(&image.digest);
            registry.attach(&image, media_type, &envelope);
            image
        };
        let good = attached("good", &|digest| authority.notation(as_cose, digest, "a@ci.example", 10));
        server.ask(&running(&good.tagged)).allows();
        distrusts(
            &server,
            &attached("copied", &|_| authority.notation(as_cose, &good.digest, "a@ci.example", 10)),
            "a signature is for another image",
        );
        distrusts(
            &server,
            &attached("expired", &|digest| authority.notation(as_cose, digest, "a@ci.example", -1)),
            "a signature's certificate has expired",
        );
        distrusts(
            &server,
            &attached("stranger", &|digest| authority.notation(as_cose, digest, "b@ci.example", 10)),
            "a signature is by",
        );
        let foreign =
            attached("foreign", &|digest| Authority::new("other").notation(as_cose, digest, "a@ci.example", 10));
        distrusts(&server, &foreign, "a signature's certificate is not from a trusted root");
        let altered = attached("altered", &|digest| {
            let (media_type, mut envelope) = authority.notation(as_cose, digest, "a@ci.example", 10);
            // Both envelopes end with their signature.
            let inside = envelope.len() - 10;
            envelope[inside] = if envelope[inside] == b'A' { b'B' } else { b'A' };
            (media_type, envelope)
        });
        distrusts(&server, &altered, "a signature does not match its certificate");
    }
}

/// Neither real registry has the referrers API, or fails on demand, so this stands before one.
fn front(registry: &Registry, rewrite: fn(&str) -> Result<String, StatusCode>) -> Service {
    let upstream = format!("http://{}", registry.host);
    Service::start(axum::Router::new().fallback(async move |request: Request| {
        let path = match rewrite(request.uri().path()) {
            Ok(path) => path,
            Err(status) => return (status, r#"{"errors": [{"code": "TOOMANYREQUESTS"}]}"#).into_response(),
        };
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let reply = client
            .request(request.method().clone(), upstream + &path)
            .headers(request.headers().clone())
            .send()
            .await
            .unwrap();
        (reply.status(), reply.headers().clone(), reply.bytes().await.unwrap()).into_response()
    }))
}

#[test]
fn the_referrers_api_is_used_and_not_finding_out_is_an_error() {
    let (mut registry, cosign) = (Registry::crane(), Cosign::new());
    let image = registry.image("app");
    cosign.sign(3, &image);
    let rule = json!({"signers": [{"key": cosign.public_key()}]});
    let through =
        |host: &str, flags: &str| serve(&verifying(host, rule.clone()), flags).ask(&running(&format!("{host}/app:1")));
    let modern = front(&registry, |path| {
        Ok(path.replace("/manifests/sha256-", "/manifests/gone-").replace("/referrers/sha256:", "/manifests/sha256-"))
    });
    through(&modern.address, "").allows();
    let limited = front(&registry, |path| {
        if path.contains("/sha256-") && !path.ends_with(".sig") {
            Err(StatusCode::TOO_MANY_REQUESTS)
        } else {
            Ok(path.into())
        }
    });
    through(&limited.address, "").denies("[signed] could not be evaluated: image");

    let (server, before) = (serve(&verifying(&registry.host, rule.clone()), ""), modern.calls());
    server.ask(&running(&format!("{}/app:1", modern.address))).allows();
    assert_eq!(modern.calls(), before, "a registry that no pattern covers was contacted");
    registry.stop();
    let down = format!("[signed] could not be evaluated: image {}: cannot reach the registry", image.tagged);
    server.ask(&running(&image.tagged)).denies(&down);
    assert_contains(&through(&registry.host, "--failure-policy Ignore").allows().warnings(), &down);
    let stored = pod("shop", "web", pod_spec(&image.tagged));
    let relabelled = update(&stored, &with(&stored, "/metadata/labels/a", "b".into()));
    server.ask(&relabelled).allows();
    assert_eq!(server.mutate(&relabelled).0.allows().patch(), json!([]));
}

#[test]
fn check_verifies_and_replays_what_it_recorded() {
    let (mut registry, cosign) = (Registry::docker(), Cosign::new());
    let (private, authority) = registry.private_twin();
    let (signed, unsigned) = (registry.image("signed"), registry.image("unsigned"));
    cosign.sign(3, &signed);
    let login = json!({"auths": {&private: {"auth": base64("robot:hunter2")}}});
    let folder = Folder::with(&[
        ("keys/cosign.pub", &cosign.public_key()),
        ("ca.crt", &authority),
        ("docker.json", &login.to_string()),
    ]);
    let web = |name: &str| deployment("shop", name, pod_spec(&format!("{private}/{name}:1")));
    folder.write("apps.yaml", stream(&[&web(&signed.repository), &web(&unsigned.repository)]));
    let check = |flags: &str| {
        let chosen = format!(
            r#"--policy signed-images --set signed-images.images=[{private}/*] --set signed-images.publicKey={{"file":"cosign.pub"}}"#
        );
        folder.run(&format!("check apps.yaml {chosen} {flags}"))
    };
    check("").exits(2).says("invalid peer certificate");
    check("--registry-ca ca.crt")
        .exits(2)
        .says("the registry refused access: no pull secret or docker config has a login");
    let live = check("--registry-ca ca.crt --docker-config docker.json --record-answers answers.yaml")
        .exits(1)
        .says("which has no signature")
        .says("1 pass, 1 fail");
    registry.stop();
    assert_eq!(check("--answers answers.yaml").exits(1).stdout, live.stdout);
    folder.write("apps.yaml", web("other").to_string());
    check("--answers answers.yaml").exits(2).says("no answer to this question is recorded");
}

#[test]
fn a_real_api_server_runs_what_was_checked_and_the_audit_finds_the_rest() {
    let (mut registry, cosign) = (Registry::docker(), Cosign::new());
    let (private, authority) = registry.private_twin();
    let (signed, unsigned) = (registry.image("signed"), registry.image("unsigned"));
    cosign.sign(2, &signed);
    let cluster = Cluster::take();
    let ns = cluster.namespace();
    let secret = |name: &str, key: &str, value: String| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": ns}, "stringData": {key: value}});
    cluster
        .create(
            &secret(
                "pull",
                ".dockerconfigjson",
                json!({"auths": {&private: {"username": "robot", "password": "hunter2"}}}).to_string(),
            ),
            "",
        )
        .unwrap();
    cluster.create(&secret("keys", "cosign.pub", cosign.public_key()), "").unwrap();
    let spec = |image: &Image| {
        with(&pod_spec(&format!("{private}/{}:1", image.repository)), "/imagePullSecrets", json!([{"name": "pull"}]))
    };
    let older = cluster.create(&pod(&ns, "older", spec(&unsigned)), "").unwrap();
    let folder =
        rules(&[&verifying(&private, json!({"signers": [{"key": {"secret": format!("{ns}/keys/cosign.pub")}}]}))]);
    folder.write("ca.crt", authority);
    let server = cluster.serve(folder, "-p rules.yaml --mode enforce --registry-ca ca.crt --lookup-ttl 2s");
    let image_of = |pod: &Value| text(&pod["spec"]["containers"][0]["image"]).to_owned();
    let pinned = format!("{private}/signed:1@{}", signed.digest);
    wait_until("the pinning", || {
        cluster.create(&pod(&ns, "probe", spec(&signed)), "?dryRun=All").is_ok_and(|made| image_of(&made) == pinned)
    });
    assert_contains(&cluster.create(&pod(&ns, "bad", spec(&unsigned)), "").unwrap_err(), "which has no signature");
    let without_login = cluster.create(&pod(&ns, "bad", pod_spec(&pinned)), "").unwrap_err();
    assert_contains(&without_login, "[signed] could not be evaluated");
    let debug = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": image_of(&older)}]}});
    let (_, refusal) =
        cluster.call("admin", reqwest::Method::PATCH, &format!("{}/ephemeralcontainers", path(&older)), &debug);
    assert_contains(text(&refusal["message"]), "[signed] container \"debug\" uses image");

    let findings = format!("/findings?namespace={ns}&result=fail");
    assert_eq!(server.await_list(&findings, 1)[0]["subject"]["name"], "older");
    cosign.sign(2, &unsigned);
    server.await_list(&findings, 0);

    let web = cluster.create(&deployment(&ns, "web", spec(&signed)), "").unwrap();
    assert_eq!(image_of(&web["spec"]["template"]), format!("{private}/signed:1"));
    let replicas = || {
        cluster
            .pods(&ns)
            .iter()
            .filter(|pod| pod["metadata"]["labels"]["app"] == "web")
            .map(image_of)
            .collect::<Vec<_>>()
    };
    wait_until("its Pods", || replicas() == [pinned.clone(), pinned.clone()]);
    registry.image("signed");
    wait_until("the moved tag to be seen", || {
        cluster.create(&pod(&ns, "probe", spec(&signed)), "?dryRun=All").is_err()
    });
    cluster.patch(&path(&web), json!({"spec": {"replicas": 3}}));
    server.await_events(&format!("--type blocked -n {ns} --search Deployment/web"), 1);
    assert_eq!(replicas().len(), 2);
    cluster.kubectl(&format!("delete deployment web -n {ns}")).exits(0);
}
