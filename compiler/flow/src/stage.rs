//! A dispatch as a list of loop nests, and the axes that those have in common.

use eyrie_graph::size::{axes, delinearize, linearize};
use eyrie_graph::{
    Body, BodyBuilder, Load, Node, Op, Scalar, Size, Structured, Value, Values, Workgroups,
};

/// One loop nest: an operation, and the maps that continue from each of its elements.
///
/// Shapes no longer matter here, so the index of every load is a single row-major offset.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The axes, and the reduction if there is one. Without one, its body is empty.
    pub head: Structured,
    /// What follows at each point of the parallel axes. Its arguments are the reduced values.
    pub epilogue: Body,
    /// The tensor that each result of the epilogue is an element of.
    pub results: Vec<Value>,
}

/// Divides the operations of a region into stages.
pub fn divide(ops: &[&Op], values: &Values) -> (Workgroups, Vec<Stage>) {
    let mut groups: Vec<Vec<&Op>> = Vec::new();
    for &op in ops {
        match groups.last_mut() {
            Some(group) if continues(group, op, values) => group.push(op),
            _ => groups.push(vec![op]),
        }
    }
    let stages: Vec<_> = groups.iter().map(|group| Stage::new(group, values)).collect();
    let rank = stages.iter().map(|stage| stage.head.parallel.len()).min().unwrap_or(0);
    let shared_axes = (1..=rank).rfind(|&count| share(&stages, count)).unwrap_or(0);
    let lengths = groups.iter().map(Vec::len).collect();
    (Workgroups { stages: lengths, shared_axes, configuration: Default::default() }, stages)
}

/// Whether `op` is a map that reads the results of `stage`, and only at its own row-major offset.
pub fn continues(stage: &[&Op], op: &Op, values: &Values) -> bool {
    let Some(map) = op.as_structured().filter(|op| op.reduction.is_none()) else { return false };
    let own = linearize(&axes(&map.parallel), &map.parallel);
    let in_stage = |load: &&Load| stage.iter().any(|op| op.results.contains(&load.tensor));
    let mut reads = map.body.loads().filter(in_stage).peekable();
    reads.peek().is_some()
        && values[stage[0].results[0]].element_count() == Size::product(&map.parallel)
        && reads.all(|load| load.guard.is_none() && load.offset(values) == own)
}

/// Whether the first `count` axes are the same in every stage, and no load crosses them.
fn share(stages: &[Stage], count: usize) -> bool {
    let shared = &stages[0].head.parallel[..count];
    let stays_in_row = |load: &Load| {
        let producer = stages.iter().find(|stage| stage.results.contains(&load.tensor));
        producer.is_none_or(|producer| {
            let row = producer.row_length(count);
            producer.offset_in_row(&load.index[0], count).is_below(&row)
        })
    };
    stages.iter().all(|stage| stage.head.parallel[..count] == *shared)
        && stages.iter().flat_map(Stage::loads).all(stays_in_row)
}

impl Stage {
    /// The stage of `ops`, each of which [continues](continues) from those before it.
    pub fn new(ops: &[&Op], values: &Values) -> Self {
        let structured =
            |op: &'_ Op| op.as_structured().expect("regions hold structured operations").clone();
        let mut head = structured(ops[0]);
        let body = std::mem::take(&mut head.body);
        let mut builder = BodyBuilder::new(values);
        let mut computed: Vec<(Value, Scalar)> = Vec::new();
        if head.reduction.is_some() {
            let mut reduced = BodyBuilder::new(values);
            let results = flatten(&mut reduced, &body, &[], &[]);
            head.body = reduced.finish(&results);
            for (position, &result) in ops[0].results.iter().enumerate() {
                computed.push((result, builder.argument(position, values[result].element)));
            }
        }
        let offset = linearize(&axes(&head.parallel), &head.parallel);
        for op in &ops[usize::from(head.reduction.is_some())..] {
            let map = structured(op);
            let position = match map.parallel == head.parallel {
                true => Vec::new(),
                false => delinearize(&offset, &map.parallel),
            };
            let results = flatten(&mut builder, &map.body, &position, &computed);
            computed.extend(op.results.iter().copied().zip(results));
        }
        let (results, scalars): (_, Vec<_>) = computed.into_iter().unzip();
        Self { head, epilogue: builder.finish(&scalars), results }
    }

    pub fn loads(&self) -> impl Iterator<Item = &Load> {
        self.head.body.loads().chain(self.epilogue.loads())
    }

    /// How many elements a result has at each position on the first `shared` axes.
    pub fn row_length(&self, shared: usize) -> Size {
        Size::product(&self.head.parallel[shared..])
    }

    /// An `offset` into a result, counted from the reader's position on the first `shared` axes.
    pub fn offset_in_row(&self, offset: &Size, shared: usize) -> Size {
        let outer = &self.head.parallel[..shared];
        offset - linearize(&axes(outer), outer) * self.row_length(shared)
    }

    /// Roughly how many instructions the whole stage takes, one element at a time.
    pub fn work(&self) -> i64 {
        let elements = Size::product(&self.head.parallel).estimate();
        let reducing = self.head.points().saturating_mul(self.head.body.cost() as i64);
        reducing.saturating_add(elements.saturating_mul(self.epilogue.cost() as i64 + 1))
    }
}

/// Copies `body` in at `position`, with offsets for indices, and with what has just been
/// `computed` taken as it is.
fn flatten(
    builder: &mut BodyBuilder,
    body: &Body,
    position: &[Size],
    computed: &[(Value, Scalar)],
) -> Vec<Scalar> {
    builder.inline(body, position, &mut |builder, node, ty| {
        let Node::Load(load) = node else { return builder.push(node, ty) };
        if let Some(&(_, scalar)) = computed.iter().find(|(value, _)| *value == load.tensor) {
            return scalar;
        }
        let index = vec![load.offset(builder.values())];
        builder.push(Node::Load(Load { index, ..load }), ty)
    })
}
