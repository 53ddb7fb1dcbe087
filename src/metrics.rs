//! Prometheus metrics. Every label comes from a small fixed set.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// A counter with one label.
#[derive(Clone)]
pub struct Tally(&'static str, Family<[(&'static str, &'static str); 1], Counter>);

impl Tally {
    pub fn count(&self, value: &'static str) {
        self.1.get_or_create(&[(self.0, value)]).inc();
    }
}

pub struct Metrics {
    registry: Registry,
    pub decisions: Tally,
    pub refusals: Tally,
    pub live_reads: Tally,
    pub reload_failures: Tally,
    pub records_lost: Tally,
    pub lookups: Tally,
    pub mutations: Tally,
    pub automation_writes: Tally,
    pub registration_repairs: Counter,
    pub policy_errors: Counter,
    pub review_seconds: Histogram,
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("parapet");
        let mut tally = |name, label, help| {
            let tally = Tally(label, Family::default());
            registry.register(name, help, tally.1.clone());
            tally
        };
        let decisions = tally("admission_decisions", "decision", "Reviews answered");
        let refusals = tally("admission_refusals", "reason", "Requests that were not readable reviews");
        let live_reads = tally("live_reads", "result", "Reads from the API server made during admission");
        let reload_failures = tally("reload_failures", "of", "Changed files that could not be loaded");
        let records_lost = tally("ledger_records_lost", "reason", "Records that could not be written to the outbox");
        let lookups = tally("lookups", "result", "Answers needed from services, registries and the API server");
        let mutations = tally("mutations", "result", "Reviews answered by the mutating webhook");
        let automation_writes = tally("automation_writes", "action", "Writes by the automation role");
        let registration_repairs = Counter::default();
        registry.register(
            "registration_repairs",
            "Edits of the webhook configurations that were undone",
            registration_repairs.clone(),
        );
        let policy_errors = Counter::default();
        registry.register("policy_errors", "Policies that could not be evaluated at admission", policy_errors.clone());
        let review_seconds = Histogram::new(exponential_buckets(0.00025, 2.0, 15));
        registry.register("admission_duration_seconds", "Time to answer a review", review_seconds.clone());
        Self {
            registry,
            decisions,
            refusals,
            live_reads,
            reload_failures,
            records_lost,
            lookups,
            mutations,
            automation_writes,
            registration_repairs,
            policy_errors,
            review_seconds,
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
