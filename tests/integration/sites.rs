//! Several clusters read from outside, through the `clusters` setting.

use crate::support::objects::*;
use crate::support::*;

fn settings(clusters: Value, namespace: &str) -> Folder {
    Folder::with(&[("config.json", &json!({"clusters": clusters, "namespace_include": [namespace]}).to_string())])
}

#[test]
fn one_policy_sees_every_cluster_and_an_unreachable_one_holds_up_none() {
    let (east, west) = Cluster::take_two();
    let name = east.namespace() + "-fleet";
    let node = |zone: &str| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"topology.kubernetes.io/zone": zone}}});
    let app = deployment(&name, "web", with(&pod_spec("a:1"), "/nodeName", name.as_str().into()));
    for (cluster, zone) in [(&east, "a"), (&west, "b")] {
        cluster.apply(&[&namespace(&name, json!({})), &node(zone)]).exits(0);
    }
    east.apply(&[&app]).exits(0);
    wait_until("its Pods", || {
        !east.pods(&name).is_empty() && east.get(&path(&app))["status"]["observedGeneration"] == 1
    });
    let [closed] = free_ports();
    let clusters = json!([
        {"name": "east", "kubeconfig": east.kubeconfig("admin"), "region": "e"},
        {"name": "west", "provider": "kubeconfig", "kubeconfig": west.kubeconfig("admin"), "region": "w"},
        {"name": "dark", "kubeconfig": "dark.json"},
    ]);
    let folder = settings(clusters, &name);
    let mut dark: Value = serde_json::from_slice(&std::fs::read(east.kubeconfig("admin")).unwrap()).unwrap();
    dark["clusters"][0]["cluster"]["server"] = format!("https://127.0.0.1:{closed}").into();
    folder.write("dark.json", dark.to_string());
    let flags = "--config config.json --policy fleet-spread --set fleet-spread.minRegions=2";
    folder
        .run(&format!("check --cluster {flags}"))
        .exits(2)
        .says("cluster dark: cannot reach the cluster")
        .says(&format!("east: Deployment {name}/web"))
        .says("runs in 1 zone (e/a)")
        .says("dark could not be read");

    let server = Server::start_in(folder, flags);
    assert_eq!(server.await_list("/findings", 1)[0]["subject"]["cluster_name"], "east");
    west.apply(&[&app]).exits(0);
    server.await_list("/findings?result=pass", 2);
    let states = || {
        Vec::from_iter(
            items(&server.api("/fleet")["clusters"])
                .iter()
                .map(|cluster| format!("{} {}", text(&cluster["name"]), text(&cluster["state"]))),
        )
    };
    wait_until("each cluster's state", || states() == ["dark unknown", "east compliant", "west compliant"]);
    assert_contains(&server.api("/status")["compliance"]["unknown"].to_string(), "dark: cannot reach the cluster");
    for cluster in [&east, &west] {
        cluster.kubectl(&format!("delete --wait=false -n {name} deployment/web node/{name}")).exits(0);
    }
}

#[test]
fn a_mistake_in_the_clusters_is_named() {
    for (clusters, complaint) in [
        (json!([{"name": "a"}]), "cluster a: the provider eks needs `region` and `cluster_name`"),
        (
            json!([{"name": "a", "kubeconfig": "x", "role_arn": "y"}]),
            "`cluster_name` and `role_arn` are for the provider eks",
        ),
        (
            json!([{"name": "a", "kubeconfig": "x"}, {"name": "a", "kubeconfig": "y"}]),
            "two of the `clusters` are named a",
        ),
        (json!([{"name": "a", "kubeconfig": "x"}]), "cluster a: cannot read the kubeconfig x"),
    ] {
        settings(clusters, "shop").run("check --cluster --config config.json").exits(2).says(complaint);
    }
}

/// STS and EKS are stand-ins, and so is the cluster's front, which notes the token.
#[cfg(feature = "aws")]
#[test]
fn an_eks_cluster_is_found_and_signed_in_to_under_a_role() {
    use axum::http::StatusCode;
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

    use crate::evidence::{aws_variables, recording};

    let cluster = Cluster::take();
    let (namespace, relay) = (cluster.namespace(), cluster.relay());
    cluster.create(&pod(&namespace, "bare", pod_spec("a:1")), "").unwrap();
    let relayed =
        serde_json::from_slice::<Value>(&std::fs::read(&relay.kubeconfig).unwrap()).unwrap()["clusters"][0]["cluster"]
            ["server"]
            .clone();
    let (front, seen) = recording(|_, _| (StatusCode::UNAUTHORIZED, String::new()));
    let locked = json!(format!("http://{}", front.address));
    let (aws, _) = recording(move |request, _| {
        let assumed = "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
            <SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>";
        let endpoint = if request.starts_with("/clusters/open") { &relayed } else { &locked };
        (
            StatusCode::OK,
            if request.contains("AssumeRole") {
                assumed.into()
            } else {
                json!({"cluster": {"endpoint": endpoint}}).to_string()
            },
        )
    });
    let site = |name: &str| json!({"name": name, "region": "eu-west-1", "cluster_name": name, "role_arn": "arn:aws:iam::111122223333:role/reader"});
    let folder = settings(json!([site("open"), site("locked")]), &namespace);
    let mut command = folder.command();
    command.envs(aws_variables(&aws).iter().filter_map(|variable| variable.split_once('=')));
    Ran::of(command.args("check --cluster --config config.json --policy probes".split(' ')), "")
        .exits(2)
        .says(&format!("open: Pod {namespace}/bare"))
        .says("cluster locked: cannot reach");
    let token = seen.lock().unwrap()[0].1["authorization"].to_str().unwrap().replace("Bearer k8s-aws-v1.", "");
    let request = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
    for part in [
        "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity",
        "X-Amz-Credential=ASSUMED",
        "X-Amz-SignedHeaders=host%3Bx-k8s-aws-id",
        "X-Amz-Security-Token=t",
    ] {
        assert_contains(&request, part);
    }
}
