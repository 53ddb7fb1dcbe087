//! The documents: their types, and how they are read from files and the built-in library.
//!
//! Bytes become [`Document`]s that remember their lines, and those become the typed entries of a
//! [`Catalog`]. Nothing here compiles or evaluates.

mod binding;
mod catalog;
pub mod crd;
mod cron;
mod document;
mod effects;
mod exception;
pub mod files;
pub mod import;
mod kinds;
pub mod library;
pub mod manifest;
mod matching;
pub mod outside;
mod pack;
pub mod path;
mod problem;
mod rego_file;
mod schedule;
mod scope;
mod spec;
pub mod suite;
pub mod yaml;

pub use binding::{BindingSpec, Companions, FailurePolicy, Mode};
pub use catalog::{Binding, Catalog, Declared, Exception, Pack, Policy, Source};
pub use cron::Cron;
pub use document::{Document, Place};
pub use effects::{Cleanup, Effect, Generate, Mutate};
pub use exception::{ExceptionSpec, Lifetime, WorkloadRef};
pub use kinds::{Kinds, ResourceType};
pub use matching::{Glob, KindPattern, Match, Operation, Selector, SubresourceShape};
pub use pack::PackEntry;
pub use problem::{Problem, Problems, nearest};
pub use rego_file::RegoModule;
pub use scope::{FleetPath, Guardrails, PolicyFile, Reach};
pub use spec::{Cel, PolicySpec, Scope, Severity};

pub const GROUP: &str = "parapet.dev";
pub const API_VERSION: &str = "parapet.dev/v1alpha1";

pub type Json = serde_json::Value;
