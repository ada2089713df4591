//! Listens to a session, and joins what it hears of each dispatch: its note, its record, its run.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use eyrie_runtime::internal::abi;
use eyrie_runtime::internal::{DispatchTiming, Recorded, SessionBuilderExt};
use eyrie_runtime::{SessionBuilder, Signature};

use super::MemoryPlan;
use crate::failure::Result;

/// A place in a function where it dispatches.
#[derive(Clone, Default)]
pub struct Site {
    pub kernel: String,
    /// The kind and the name of each node of the model that it computes.
    pub nodes: Vec<(String, String)>,
}

/// One call. Times are in seconds from its start.
pub struct Timeline {
    pub duration: f64,
    pub events: Vec<Event>,
}

/// One run of a dispatch.
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub site: i64,
    pub operations: i64,
    pub bytes: i64,
    pub workgroups: [u32; 3],
    pub start: f64,
    pub duration: f64,
}

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    start: Option<Instant>,
    sites: HashMap<i64, Site>,
    noted: VecDeque<Event>,
    /// Those from `finished` on are recorded, and have not run yet.
    events: Vec<Event>,
    finished: usize,
    memory: Option<MemoryPlan>,
}

impl Recorder {
    pub fn attach(&self, session: SessionBuilder) -> SessionBuilder {
        let (first, second) = (self.clone(), self.clone());
        session
            .observe_recording(move |step| first.log().recorded(step))
            .observe_dispatches(move |kernel, timing| second.log().ran(kernel, timing))
    }

    /// Makes a call whose time does not count, and finds out how it uses memory.
    pub fn first_call<T>(
        &self,
        signature: &Signature,
        invoke: &impl Fn() -> Result<T>,
    ) -> Result<(T, MemoryPlan)> {
        self.log().memory = Some(MemoryPlan::new(signature));
        let (results, _) = self.call(invoke)?;
        Ok((results, self.log().memory.take().expect("only this takes the plan")))
    }

    pub fn call<T>(&self, invoke: &impl Fn() -> Result<T>) -> Result<(T, Timeline)> {
        let start = self.log().restart();
        let results = invoke()?;
        let duration = start.elapsed().as_secs_f64();
        Ok((results, Timeline { duration, events: self.log().events.clone() }))
    }

    pub fn sites(&self) -> HashMap<i64, Site> {
        self.log().sites.clone()
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().expect("nothing panics while it holds the log")
    }
}

impl Log {
    fn restart(&mut self) -> Instant {
        // A site's number means something only in its function, and an initialiser may have run.
        if self.start.is_none() {
            self.sites.clear();
        }
        self.noted.clear();
        self.events.clear();
        self.finished = 0;
        *self.start.insert(Instant::now())
    }

    fn recorded(&mut self, step: Recorded) {
        match step {
            Recorded::Note { site, operations, bytes, nodes } => {
                let nodes = abi::split_nodes(nodes).map(|(kind, name)| (kind.into(), name.into()));
                self.sites
                    .entry(site)
                    .or_insert_with(|| Site { kernel: String::new(), nodes: nodes.collect() });
                self.noted.push_back(Event { site, operations, bytes, ..Event::default() });
            }
            Recorded::Dispatch { workgroups, bindings } => {
                let event =
                    self.noted.pop_front().unwrap_or(Event { site: -1, ..Event::default() });
                if !workgroups.contains(&0) {
                    self.events.push(event);
                    self.memory.iter_mut().for_each(|plan| plan.dispatch(event.site, bindings));
                }
            }
        }
    }

    fn ran(&mut self, kernel: &str, timing: &DispatchTiming) {
        let (Some(start), Some(event)) = (self.start, self.events.get_mut(self.finished)) else {
            return;
        };
        self.finished += 1;
        event.workgroups = timing.workgroups;
        event.start = (timing.start - start).as_secs_f64();
        event.duration = timing.duration.as_secs_f64();
        // A host program without notes has only its kernels to tell its dispatches apart.
        if event.site < 0 {
            event.site = -1 - i64::from(timing.entry);
        }
        let site = self.sites.entry(event.site).or_default();
        if site.kernel != kernel {
            kernel.clone_into(&mut site.kernel);
        }
    }
}

impl Timeline {
    /// The time outside dispatches: the host program, allocation and copies.
    pub fn host_time(&self) -> f64 {
        (self.duration - self.events.iter().map(|event| event.duration).sum::<f64>()).max(0.0)
    }

    pub fn site_times(&self) -> HashMap<i64, f64> {
        let mut times = HashMap::new();
        self.events
            .iter()
            .for_each(|event| *times.entry(event.site).or_default() += event.duration);
        times
    }
}

impl Site {
    /// The kinds of its nodes, each once: `Conv+Relu`.
    pub fn kinds(&self) -> String {
        let mut kinds = Vec::new();
        for (kind, _) in &self.nodes {
            if !kind.is_empty() && !kinds.contains(&kind.as_str()) {
                kinds.push(kind.as_str());
            }
        }
        if kinds.is_empty() { self.kernel.clone() } else { kinds.join("+") }
    }
}
