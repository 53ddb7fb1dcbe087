//! What a rule's result can depend on, as a tree of paths into `input`.
//!
//! `analysis` finds the tree from the syntax alone. Its promise: on two inputs with equal
//! [`Footprint::key`]s the rule takes the same steps and gives the same result. It may record more
//! than is read, never less, and it gives up on anything that it does not understand.

mod analysis;
mod calls;
mod key;
mod names;
mod shape;

use regorus::unstable::{Module, Ref};

pub use key::{Key, Question};

use crate::engine::Value;

/// Past this many paths, the rest of a value counts as read.
const MAX_NODES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct NodeId(usize);

/// How much of the value at a path matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Read {
    /// Whether it is there, its type, and which boolean it is.
    #[default]
    Kind,
    /// All of it, but its strings only for the wording of a result.
    Wording,
    Whole,
}

#[derive(Debug, Default)]
struct Node {
    read: Read,
    fields: Vec<(Value, NodeId)>,
    /// What is read of every member. Their keys then matter too.
    each: Option<NodeId>,
}

#[derive(Debug)]
pub struct Footprint {
    nodes: Vec<Node>,
}

/// The analysis met something whose reads it cannot bound.
#[derive(Debug)]
struct Undetermined;

impl Footprint {
    const ROOT: NodeId = NodeId(0);

    /// Of the rule at `path`, which starts with `data`; `None` if it cannot be determined.
    pub fn of(modules: &[Ref<Module>], path: &[String]) -> Option<Self> {
        analysis::Analysis::new(modules).run(path).ok()
    }

    fn empty() -> Self {
        Self { nodes: vec![Node::default()] }
    }

    fn mark(&mut self, id: NodeId, read: Read) {
        self.nodes.get_mut(id.0).into_iter().for_each(|node| node.read = node.read.max(read));
    }

    /// The node of one field, or of every member; `None` once all of the parent counts as read.
    fn child(&mut self, parent: NodeId, field: Option<&Value>) -> Option<NodeId> {
        let fresh = NodeId(self.nodes.len());
        if fresh.0 >= MAX_NODES {
            self.mark(parent, Read::Whole);
        }
        let node = self.nodes.get_mut(parent.0).filter(|node| node.read != Read::Whole)?;
        let child = match field {
            None => *node.each.get_or_insert(fresh),
            Some(field) => node.fields.iter().find(|(known, _)| known == field).map_or(fresh, |(_, id)| *id),
        };
        if child == fresh {
            node.fields.extend(field.map(|field| (field.clone(), fresh)));
            self.nodes.push(Node::default());
        }
        Some(child)
    }
}
