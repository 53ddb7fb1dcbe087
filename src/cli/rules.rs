//! Gathers policies from the library, files and a cluster, and builds the set in force.

use std::path::PathBuf;

use super::options::PolicyOptions;
use crate::cluster::Wanted;
use crate::cluster::documents::Documents;
use crate::engine::{Compiler, Inventory, PolicySet, Selection, Settings};
use crate::policy::{Catalog, Mode, Problem, Problems, crd, library};

pub struct Rules {
    pub selection: Selection,
    pub settings: Settings,
    /// The library and the files.
    pub local: Catalog,
    pub documents: Documents,
    /// What the files held that is not a policy.
    pub notes: Vec<String>,
    paths: Vec<PathBuf>,
    resources: Vec<String>,
    library: Catalog,
    compiler: Compiler,
}

impl Rules {
    pub fn load(options: &PolicyOptions, default_mode: Mode, settings: Settings) -> Result<Self, Problems> {
        let mut rules = Self {
            selection: options.selection(default_mode),
            settings,
            local: Catalog::default(),
            documents: Documents::default(),
            notes: Vec::new(),
            paths: options.policies.clone(),
            resources: options.engine.resources.clone(),
            library: library::catalog()?,
            compiler: Compiler::default(),
        };
        rules.local = rules.read_files()?;
        Ok(rules)
    }

    fn read_files(&mut self) -> Result<Catalog, Problems> {
        let mut problems = Vec::new();
        self.notes.clear();
        let files = Catalog::read(&self.paths, &mut self.notes, &mut problems);
        Problems::check(problems)?;
        let mut catalog = self.library.clone();
        catalog.extend(&files);
        Ok(catalog)
    }

    /// Reads the files again. If they are broken, the last good ones stay.
    pub fn reload(&mut self, may_be_empty: bool) -> Result<(), Problems> {
        let candidate = self.read_files()?;
        let last_good = std::mem::replace(&mut self.local, candidate);
        let built = if may_be_empty { self.build() } else { self.build_some() };
        built.map(drop).inspect_err(|_| self.local = last_good)
    }

    pub fn follow(&mut self, inventory: &Inventory) {
        self.documents.refresh(inventory, &self.local.libraries);
    }

    pub fn build(&mut self) -> Result<PolicySet, Problems> {
        let mut catalog = self.local.clone();
        catalog.extend(&self.documents.catalog());
        PolicySet::build(&catalog, &self.selection, &self.settings, &mut self.compiler)
    }

    /// A set with no policy would pass everything.
    pub fn build_some(&mut self) -> Result<PolicySet, Problems> {
        let set = self.build()?;
        if set.assignments.is_empty() {
            let place = self.paths.first().map_or_else(|| "the command line".into(), |path| path.display().to_string());
            return Err(Problem::new(place, None, "no policy was loaded")
                .hint("add --pack NAME, --policy NAME, or a policy under --policies; naming any of them turns the default packs off")
                .into());
        }
        Ok(set)
    }

    /// The custom resources that hold rules.
    pub fn wanted_documents() -> Wanted {
        Wanted { resources: crd::RESOURCES.map(String::from).into(), kinds: Vec::new() }
    }

    /// What must be watched to evaluate `set`.
    pub fn wanted_context(&self, set: &PolicySet) -> Wanted {
        let mut resources = set.context_resources();
        resources.extend(self.resources.iter().cloned().chain(["namespaces".into()]));
        let kinds = set.assignments.iter().flat_map(|assignment| &assignment.policy.spec().matches.kinds);
        Wanted { resources, kinds: kinds.filter(|kind| !kind.is_wildcard()).cloned().collect() }
    }
}
