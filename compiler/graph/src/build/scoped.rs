//! A map that can forget what a block added, in time that does not grow with the rest.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

pub(super) struct Scoped<K, V> {
    entries: HashMap<K, V>,
    /// The keys, in the order in which they came.
    order: Vec<K>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), order: Vec::new() }
    }
}

impl<K: Clone + Eq + Hash, V> Scoped<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key)
    }

    /// Adds an entry unless `key` has one, and says whether it did.
    pub fn insert(&mut self, key: K, value: V) -> bool {
        let Entry::Vacant(entry) = self.entries.entry(key) else { return false };
        self.order.push(entry.key().clone());
        entry.insert(value);
        true
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Forgets all but the first `length` entries.
    pub fn truncate(&mut self, length: usize) {
        for key in self.order.drain(length..) {
            self.entries.remove(&key);
        }
    }
}
