//! Gives each value that stays inside a dispatch a place in the worker's scratch memory.

use eyrie_flow::Stage;
use eyrie_graph::size::{axes, linearize};
use eyrie_graph::{ElementType, Node, Size, Symbol, Value, Values};

use super::{Jam, Nest, Strategy};
use crate::Target;

/// Rows in scratch start at multiples of this many elements, so that vectors do not straddle lines.
const ROW_ALIGNMENT: usize = 16;

/// Scratch memory for values that are never live at once.
#[derive(Clone)]
pub struct Slot {
    pub element: ElementType,
    /// The elements from one row to the next.
    pub pitch: Size,
    /// Whether it holds every row of the tile. Otherwise it holds one [group](super::Plan::group).
    pub whole_tile: bool,
    pub values: Vec<Value>,
    last_reader: usize,
}

/// Makes nests of the stages, with every access to a value in scratch addressed in its slot.
pub fn assign(
    stages: &[Stage],
    methods: Vec<(Strategy, Option<Jam>)>,
    (shared, group): (usize, usize),
    outputs: &[Value],
    values: &Values,
    target: &Target,
) -> (Vec<Nest>, Vec<Slot>) {
    let mut slots: Vec<Slot> = Vec::new();
    for (writer, stage) in stages.iter().enumerate() {
        for &value in stage.results.iter().filter(|value| !outputs.contains(value)) {
            let reads = |stage: &Stage| stage.loads().any(|load| load.tensor == value);
            let Some(last_reader) = stages.iter().rposition(reads) else { continue };
            // A contraction takes many rows at once; the nests between go one row at a time.
            let whole_tile = target.gpu.is_some()
                || methods[writer..=last_reader].iter().any(|(s, _)| s.tiling().is_some());
            let (element, pitch) =
                (values[value].element, stage.row_length(shared).round_up(ROW_ALIGNMENT));
            let is_free = |slot: &&mut Slot| {
                slot.last_reader < writer
                    && (slot.element, &slot.pitch, slot.whole_tile) == (element, &pitch, whole_tile)
            };
            match slots.iter_mut().find(is_free) {
                Some(slot) => {
                    slot.values.push(value);
                    slot.last_reader = last_reader;
                }
                None => slots.push(Slot {
                    element,
                    pitch,
                    whole_tile,
                    values: vec![value],
                    last_reader,
                }),
            }
        }
    }

    let nest = |(stage, (strategy, jam)): (&Stage, (Strategy, Option<Jam>))| {
        let row = Size::axis(stage.head.extents().len(), Symbol::LARGEST_SIZE.into());
        let in_slot = |value: Value, offset: &Size| {
            let slot = slots.iter().find(|slot| slot.values.contains(&value))?;
            let writer = stages.iter().find(|stage| stage.results.contains(&value))?;
            let start = if slot.whole_tile { row.clone() } else { row.modulo(group) } * &slot.pitch;
            Some(start + writer.offset_in_row(offset, shared))
        };
        let own = linearize(&axes(&stage.head.parallel), &stage.head.parallel);
        let stored =
            stage.results.iter().zip(&stage.epilogue.results).filter_map(|(&value, &scalar)| {
                let offset =
                    if outputs.contains(&value) { own.clone() } else { in_slot(value, &own)? };
                Some(((value, offset), scalar))
            });
        let (stores, scalars): (_, Vec<_>) = stored.unzip();
        let mut nest = Nest {
            head: stage.head.clone(),
            epilogue: stage.epilogue.pruned(&scalars),
            stores,
            strategy,
            interleaving: target.interleaving(&stage.epilogue),
            jam,
        };
        for (node, _) in nest.head.body.nodes.values_mut().chain(nest.epilogue.nodes.values_mut()) {
            if let Node::Load(load) = node
                && let Some(offset) = in_slot(load.tensor, &load.index[0])
            {
                load.index = vec![offset];
            }
        }
        nest
    };
    (stages.iter().zip(methods).map(nest).collect(), slots)
}
