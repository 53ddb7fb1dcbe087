//! A hub that keeps its address across restarts, and clusters enrolled in it.

use super::objects::stream;
use super::{Folder, Ran, Server, Value, free_ports, items, text};

pub struct Hub(pub Server);

impl Hub {
    pub fn start(flags: &str) -> Self {
        let [port] = free_ports();
        Self(Server::start(&format!("--roles hub --hub-listen 127.0.0.1:{port} --fleet-patience 6s {flags}")))
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.0.folder.run(arguments)
    }

    /// Gives the flags with which the cluster follows this hub.
    pub fn enrol(&self, name: &str, place: &str) -> String {
        let enrolled = self.run(&format!("fleet enrol {name} --path {place} -o json")).exits(0).json();
        let (secret, key) = (text(&enrolled["secret"]), text(&enrolled["key"]));
        format!(
            "--hub {} --token {secret} --cluster-name {name} --fleet-key {key} --no-default-packs",
            self.0.urls["hub"]
        )
    }

    pub fn token(&self, flags: &str) -> String {
        format!("--token {}", self.run(&format!("token create {flags}")).exits(0).stdout.trim())
    }

    pub fn write_scope(&self, folder: &str, scope: &str, documents: &[&Value]) -> &Folder {
        self.0.folder.write(&format!("{folder}/scope.yaml"), scope);
        self.0.folder.write(&format!("{folder}/rules.yaml"), stream(documents));
        &self.0.folder
    }

    /// One cluster's row in the fleet.
    pub fn cluster(&self, name: &str) -> Value {
        items(&self.0.api(&format!("/fleet?cluster={name}"))["clusters"])[0].clone()
    }

    #[track_caller]
    pub fn await_doubt(&self, name: &str, why: &str) {
        super::wait_until(why, || self.cluster(name)["unknown"].to_string().contains(why));
        assert_ne!(self.cluster(name)["state"], "compliant");
    }
}
