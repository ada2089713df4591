//! Bytecode that tells a profiler what each dispatch is. A call that nobody observes skips it.

use cranelift_entity::EntityRef;
use eyrie_runtime::internal::abi;

use super::commands::Recorder;
use crate::schedule::{Command, Dispatch, Stage};

impl Recorder<'_, '_> {
    /// Makes a note for each dispatch of `stage`, in order.
    pub fn note_dispatches(&mut self, stage: &Stage) {
        let dispatches = stage.commands.iter().filter_map(|command| match command {
            Command::Dispatch(dispatch) => Some(&**dispatch),
            _ => None,
        });
        if dispatches.clone().next().is_none() {
            return;
        }
        let is_observed = self.call(abi::IS_OBSERVED, &[])[0];
        let [notes, end] = [(); 2].map(|()| self.code.body.label());
        self.code.body.cond_br(is_observed, notes, end);
        self.code.body.place(notes);
        self.apart(|recorder| dispatches.for_each(|dispatch| recorder.note(dispatch)));
        self.code.body.br(end);
        self.code.body.place(end);
    }

    fn note(&mut self, Dispatch { launch, results, source, .. }: &Dispatch) {
        let site = results.first().map_or(0, |result| result.value.index());
        let numbers =
            [site.into(), self.size(&launch.work.operations), self.size(&launch.work.bytes)];
        let origins = source.origins().iter().map(|origin| [&*origin.kind, &*origin.name]);
        let nodes = self.code.module.string(&abi::join_nodes(origins));
        let mut arguments = self.code.registers(&numbers);
        arguments.push(self.code.body.const_rodata(nodes));
        self.code.call(abi::NOTE, &arguments, &[]);
    }
}
