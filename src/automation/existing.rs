//! Patches stored objects. It cannot loop: the policies must come to rest on an object, an object's
//! own edits and these patches trigger nothing, and the same patch is never made twice running.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::api::Patch;
use serde_json::json;
use tokio::task::block_in_place;

use super::Worker;
use super::inbox::Note;
use super::journal::Setback;
use super::queue::{Done, Key};
use crate::engine::{Evaluation, Fields, Mutated, Outcome, Request, Value, Verdict, json, patch};
use crate::ledger::{Breach, EventType, digest};
use crate::policy::Json;

/// For each object: the last patch, and the version that it made.
#[derive(Default)]
pub struct Memory(HashMap<Key, (String, String)>);

impl Memory {
    /// Whether all that a note tells of is the last patch.
    pub fn explains(&mut self, key: &Key, note: &Note) -> bool {
        if note.is_new {
            self.0.remove(key);
        }
        self.0.get(key).is_some_and(|(_, version)| Some(version) == note.only_version.as_ref())
    }
}

impl Worker {
    pub(super) async fn patch_existing(&mut self, key: &Key) -> Done {
        let world = self.world.clone();
        let (set, inventory) = (&world.set, &world.inventory);
        let found =
            inventory.kinds().by_name(&key.kind).cloned().zip(inventory.get(&key.kind, &key.namespace, &key.name));
        let Some((request, facts)) = found.and_then(|(resource, object)| self.stored(&resource, &object)) else {
            self.journal.forget(key);
            return Done::Nothing;
        };
        if facts.namespace.is_err() {
            return Done::Failed;
        }
        let evaluation = Evaluation::new(set, &request, inventory, &facts, Timestamp::now());
        let Mutated { object, outcomes } = block_in_place(|| evaluation.mutate(&|| set.settings.policy_timeout));
        let (acting, others): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Outcome::is_carried_out);
        let held: Vec<Breach> = others.iter().flat_map(Breach::changes).collect();
        if !held.is_empty() {
            self.journal.record(EventType::WouldMutate, "UPDATE", &request, set, held);
        }
        let mut done = Done::Nothing;
        for outcome in &others {
            let result = if outcome.verdict == Verdict::Error {
                Err(outcome.describe_error().into())
            } else {
                Ok(Done::Nothing)
            };
            done = done.max(self.journal.conclude(&outcome.assignment, key, set, result));
        }
        let Some(last) = acting.last().filter(|_| object != request.object) else { return done };
        let result = self.write_patch(key, &request, &object, &acting).await;
        done.max(self.journal.conclude(&last.assignment, key, set, result))
    }

    async fn write_patch(
        &mut self,
        key: &Key,
        request: &Request,
        mutated: &Value,
        acting: &[Outcome],
    ) -> Result<Done, Setback> {
        let rules: Vec<_> = acting
            .iter()
            .map(|outcome| (outcome.assignment.policy.spec(), json::from_value(&outcome.assignment.parameters)))
            .collect();
        let fingerprint = digest(&(patch::checked(&request.object, mutated)?, rules));
        if let Some((_, version)) = self.patches.0.get(key).filter(|(last, _)| *last == fingerprint) {
            let live = self.objects(&request.resource, &key.namespace).get(&key.name).await?;
            let seen = request.object.text_at("metadata.resourceVersion");
            return Err(match live.text_at("metadata.resourceVersion") {
                current if current != seen => Setback::Stale,
                current if current == version => Setback::Problem("the patch was accepted but did not stick".into()),
                _ => Setback::Problem("something else undid the patch, so it is not made again".into()),
            });
        }
        let mut rest = mutated.clone();
        rest.put("status", request.object.field("status").clone());
        let has_status_subresource = acting
            .iter()
            .any(|outcome| outcome.assignment.policy.spec().matches.subresources.iter().any(|name| name == "status"));
        let steps = if has_status_subresource {
            vec![("", &request.object, &rest), ("status", &rest, mutated)]
        } else {
            vec![("", &request.object, mutated)]
        };
        let mut version = request.object.text_at("metadata.resourceVersion").to_owned();
        for (subresource, before, after) in steps.into_iter().filter(|(_, before, after)| before != after) {
            // Naming the version makes the API server answer 409 if anyone has written since.
            let mut operations = vec![json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version})];
            operations.extend(patch::checked(before, after)?);
            let operations =
                Patch::<Json>::Json(serde_json::from_value(operations.into()).map_err(|error| error.to_string())?);
            self.journal.turn_to_write().await;
            version = match self
                .objects(&request.resource, &key.namespace)
                .patch(&key.name, subresource, &operations)
                .await
            {
                Err(refused) if refused.is_stale() => return Err(Setback::Stale),
                patched => patched?.text_at("metadata.resourceVersion").into(),
            };
        }
        self.patches.0.insert(key.clone(), (fingerprint, version));
        self.journal.record(
            EventType::Mutated,
            "UPDATE",
            request,
            &self.world.set,
            acting.iter().flat_map(Breach::changes).collect(),
        );
        Ok(Done::Wrote)
    }
}
