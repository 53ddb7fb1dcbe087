//! An object as the inventory holds it: parsed, or packed if nothing reads its type as a list.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::value::RawValue;

use super::{Fields, Parts, Value, json, object};

#[derive(Clone)]
pub struct Held {
    head: Value,
    rest: Option<Arc<Packed>>,
}

struct Packed {
    /// Every field but `metadata`, as JSON in LZ4.
    bytes: Box<[u8]>,
    /// The whole object, once a list has needed it after all.
    kept: OnceLock<Value>,
}

impl From<Value> for Held {
    fn from(head: Value) -> Self {
        Self { head, rest: None }
    }
}

impl Held {
    /// `None` unless `text` is an object with readable metadata. `finish` may add to the head.
    pub fn pack(text: &str, finish: impl FnOnce(Value) -> Value) -> Option<Self> {
        let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_str(text).ok()?;
        let metadata = json::parse_own_metadata(fields.remove("metadata")?.get()).ok()?;
        let bytes = lz4_flex::compress_prepend_size(&serde_json::to_vec(&fields).ok()?).as_slice().into();
        let rest = Some(Arc::new(Packed { bytes, kept: OnceLock::new() }));
        Some(Self { head: finish(object([("metadata", metadata)])), rest })
    }

    /// At least the type and the metadata.
    pub fn head(&self) -> &Value {
        &self.head
    }

    pub fn is_packed(&self) -> bool {
        self.rest.is_some()
    }

    pub fn value(&self) -> Value {
        let Some(packed) = &self.rest else { return self.head.clone() };
        packed.kept.get().cloned().unwrap_or_else(|| {
            let text = lz4_flex::decompress_size_prepended(&packed.bytes).ok();
            let rest = text.and_then(|text| json::parse(str::from_utf8(&text).ok()?).ok());
            let rest = rest.unwrap_or_else(|| json::too_deep(Value::Undefined));
            object(self.head.entries().chain(rest.entries()).map(|(key, value)| (key, value.clone())))
        })
    }

    /// The value, for a list that is built again at each change.
    pub(super) fn kept(&self, parts: &mut Parts) -> Value {
        let Some(packed) = &self.rest else { return self.head.clone() };
        packed.kept.get_or_init(|| parts.share(&self.value(), &self.head)).clone()
    }

    /// An equal object that shares what it can with known parts and with its `previous` version.
    pub fn share(self, parts: &mut Parts, previous: Option<Self>) -> Self {
        let previous = previous.unwrap_or(Value::Undefined.into());
        match (&self.rest, &previous.rest) {
            (Some(own), Some(before)) if own.bytes == before.bytes && self.head == previous.head => previous,
            _ => Self { head: parts.share(&self.head, &previous.head), ..self },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = r#"{"kind": "Pod", "metadata": {"name": "web", "managedFields": [{}]}, "spec": {"n": [1, 1.5, "\u00e9", null]}}"#;

    #[test]
    fn packing_changes_no_value() {
        let (packed, parsed) = (Held::pack(POD, |head| head).unwrap(), json::parse_object(POD).unwrap());
        assert_eq!((packed.head().name(), packed.head().field("spec")), ("web", &Value::Undefined));
        assert_eq!(
            [packed.value(), packed.kept(&mut Parts::default()), packed.value()],
            [0; 3].map(|_| parsed.clone())
        );
    }

    #[test]
    fn only_an_unchanged_object_is_replaced_by_its_previous_version() {
        let before = Held::pack(POD, |head| head).unwrap();
        before.kept(&mut Parts::default());
        for text in [POD.into(), POD.replace("web", "api"), POD.replace("1.5", "2")] {
            let after = Held::pack(&text, |head| head).unwrap().share(&mut Parts::default(), Some(before.clone()));
            assert_eq!(after.value(), json::parse_object(&text).unwrap());
            assert_eq!(Arc::ptr_eq(after.rest.as_ref().unwrap(), before.rest.as_ref().unwrap()), text == POD);
        }
    }
}
