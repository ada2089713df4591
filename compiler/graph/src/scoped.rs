//! A map that can forget what a block added, in time that does not grow with the rest.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

pub struct Scoped<K, V> {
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

    /// The entry for `key`, which `make` gives if there is none yet.
    pub fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> V
    where
        V: Copy,
    {
        self.get(&key).copied().unwrap_or_else(|| {
            let value = make();
            self.insert(key, value);
            value
        })
    }

    /// The present moment, to [go back](Self::rewind) to.
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    /// Forgets the entries that were added since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        for key in self.order.drain(mark..) {
            self.entries.remove(&key);
        }
    }
}
