//! Where an operation came from, carried through every rewrite for errors and profiles.

use std::fmt;
use std::sync::Arc;

/// One node or line of a model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The operator, as the model's format calls it: `Conv`.
    pub kind: Arc<str>,
    /// The node's name, or its file, line and column.
    pub name: Arc<str>,
}

/// The parts of a model that an operation computes, the main one first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    origins: Arc<[Origin]>,
    pin: Option<Pin>,
}

/// Marks the operations of one node that a transform script places, so that the script still finds
/// them after the rewrites. No rewrite merges operations whose pins differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pin {
    pub number: u32,
    /// Whether even a view must stay an operation, and not fold into the loads that read it.
    pub keeps_views: bool,
}

impl Source {
    /// A long chain of fused nodes keeps only this many, so that fusion stays linear in time.
    const MOST_ORIGINS: usize = 32;

    /// A single origin.
    pub fn new(kind: &str, name: &str) -> Self {
        Self { origins: Arc::new([Origin { kind: kind.into(), name: name.into() }]), pin: None }
    }

    /// The origins, the main one first.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    pub fn pin(&self) -> Option<Pin> {
        self.pin
    }

    pub fn pinned(&self, pin: Pin) -> Source {
        Self { origins: self.origins.clone(), pin: Some(pin) }
    }

    /// These origins, then those of `other`.
    pub fn merge(&self, other: &Source) -> Source {
        let added = other.origins.iter().filter(|origin| !self.origins.contains(origin));
        let origins = self.origins.iter().chain(added).take(Self::MOST_ORIGINS).cloned().collect();
        Self { origins, pin: self.pin }
    }

    /// `message`, led by the main origin if there is one.
    pub fn locate(&self, message: &str) -> String {
        match self.origins.first() {
            Some(origin) => format!("{origin}: {message}"),
            None => message.to_owned(),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind.escape_debug(), self.name)
    }
}
