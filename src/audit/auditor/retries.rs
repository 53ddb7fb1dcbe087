//! Subjects on which a policy ran out of time, or got no answer. A busy moment must not leave a lasting error.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::audit::backlog::Key;

const FIRST_WAIT: Duration = Duration::from_secs(10);
/// The wait doubles this often, to 43 minutes, while some policy stays too slow.
const MAX_DOUBLINGS: u32 = 8;

#[derive(Default)]
pub struct Retries {
    waiting: HashSet<Key>,
    due: Option<Instant>,
    doublings: u32,
}

impl Retries {
    pub fn add(&mut self, key: Key) {
        self.waiting.insert(key);
        self.due.get_or_insert(Instant::now() + self.wait());
    }

    pub fn take_due(&mut self) -> HashSet<Key> {
        if self.due.is_none_or(|due| due > Instant::now()) {
            return HashSet::new();
        }
        self.doublings = if self.waiting.is_empty() { 0 } else { MAX_DOUBLINGS.min(self.doublings + 1) };
        self.due = (self.doublings > 0).then(|| Instant::now() + self.wait());
        std::mem::take(&mut self.waiting)
    }

    fn wait(&self) -> Duration {
        FIRST_WAIT * (1 << self.doublings)
    }
}
