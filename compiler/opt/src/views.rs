//! Folds reshapes, transposes, slices, broadcasts and padding into the loads that read them.

use eyrie_graph::size::reshape_index;
use eyrie_graph::{BodyBuilder, Guard, Load, Node, OpKind, Scalar, Size, Structured, TensorExt};

use crate::rewrite::Rewriter;

/// Past this many in one index, a copy is cheaper than the arithmetic, which grows exponentially.
const MOST_DIVISIONS: usize = 8;

/// Likewise for the conditions of one load's guard, to which every padding adds.
const MOST_CONDITIONS: usize = 32;

/// What loads see through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Through {
    /// Every view.
    Views,
    /// Only reshapes: the other views that are left are copies made on purpose.
    Reshapes,
}

/// `op`, with what it reads `through` folded into its loads.
pub fn fold(rewriter: &Rewriter, op: Structured, through: Through) -> Structured {
    let mut builder = BodyBuilder::new(rewriter.values);
    let results = builder.inline(&op.body, &[], &mut |builder, node, ty| match node {
        Node::Load(load) => read(rewriter, builder, load, through),
        _ => builder.push(node, ty),
    });
    Structured { body: builder.finish(&results), ..op }
}

/// The one load of `op`, if all it does is to move elements and pad them with a literal.
pub fn as_view(op: &Structured) -> Option<&Load> {
    let (&[result], None) = (op.body.results.as_slice(), &op.reduction) else { return None };
    let load = op.body.load(result)?;
    let is_literal = |scalar| matches!(op.body.node(scalar), Node::Literal(_));
    let is_alone = op.body.nodes.keys().all(|scalar| scalar == result || is_literal(scalar));
    (is_alone && !op.body.sizes().any(Size::uses_data)).then_some(load)
}

/// Whether computing an element afresh is cheaper than loading it: a splat, or a range.
fn is_free(op: &Structured) -> bool {
    const MOST_INSTRUCTIONS: usize = 4;
    let body = &op.body;
    let reads_nothing = op.reduction.is_none() && body.loads().next().is_none();
    reads_nothing && body.results.len() == 1 && body.cost() <= MOST_INSTRUCTIONS && !body.can_fail()
}

/// Adds `load`, or something simpler that gives the same element.
fn read(
    rewriter: &Rewriter,
    builder: &mut BodyBuilder,
    mut load: Load,
    through: Through,
) -> Scalar {
    let divisions = |load: &Load| load.index.iter().map(Size::divisions).max().unwrap_or(0);
    while let Some(producer) =
        rewriter.producer(load.tensor).filter(|_| divisions(&load) <= MOST_DIVISIONS)
    {
        match &producer.kind {
            &OpKind::Reshape(tensor) => {
                let [from, to] = [load.tensor, tensor].map(|value| &rewriter.values[value].shape);
                load.index = reshape_index(&load.index, from, to);
                load.tensor = tensor;
            }
            OpKind::Constant(tensor) if load.guard.is_none() => {
                let position = load.offset(rewriter.values).as_usize();
                match position.and_then(|position| tensor.literal(position)) {
                    Some(literal) => return builder.literal(literal),
                    None => break,
                }
            }
            OpKind::Structured(_) if producer.source.pin().is_some_and(|pin| pin.keeps_views) => {
                break;
            }
            OpKind::Structured(op) if load.guard.is_none() && is_free(op) => {
                return builder.inline(&op.body, &load.index, &mut BodyBuilder::push)[0];
            }
            OpKind::Structured(op) if through == Through::Views => {
                match read_through(builder, &load, op) {
                    Some(direct) => load = direct,
                    None => break,
                }
            }
            _ => break,
        }
    }
    let ty = rewriter.values[load.tensor].element;
    builder.push(Node::Load(load), ty)
}

/// The load that `outer` amounts to, if `op` is a view that pads with the same value or not at all.
fn read_through(builder: &mut BodyBuilder, outer: &Load, op: &Structured) -> Option<Load> {
    let inner = as_view(op)?;
    let at = |sizes: &[Size]| sizes.iter().map(|size| size.at(&outer.index)).collect::<Vec<_>>();
    let mut guard = outer.guard.clone();
    if let Some(Guard { conditions, fill }) = &inner.guard {
        let fill = builder.push(op.body.node(*fill).clone(), op.body.ty(*fill));
        let guard = guard.get_or_insert(Guard { conditions: Vec::new(), fill });
        if guard.fill != fill || guard.conditions.len() > MOST_CONDITIONS {
            return None;
        }
        guard.conditions.extend(at(conditions));
    }
    Some(Load { tensor: inner.tensor, index: at(&inner.index), guard })
}
