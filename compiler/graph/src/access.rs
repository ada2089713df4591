//! How a structured operation walks memory: what its loads depend on, and whether it contracts.

use cranelift_entity::EntityRef;

use crate::size::linearize;
use crate::{Atom, Body, Load, Node, Reduction, Scalar, ScalarOp, Size, Structured, Values};

impl Load {
    /// The row-major offset of the element.
    pub fn offset(&self, values: &Values) -> Size {
        linearize(&self.index, &values[self.tensor].shape)
    }

    /// Whether its index and its guard alone prove that the element exists. Any other load relies
    /// on where it stands: on a check before it, on its loop having been entered, or on the axes
    /// that it does not use having a position.
    pub fn is_in_bounds(&self, values: &Values) -> bool {
        let holds = |size: Size| {
            size.is_nonnegative() || self.conditions().iter().any(|known| known.is_at_most(&size))
        };
        let mut axes = self.index.iter().zip(&values[self.tensor].shape);
        axes.all(|(index, size)| holds(index.clone()) && holds(size - 1 - index))
    }
}

impl Body {
    /// Whether `scalar` can change along an axis.
    pub fn uses_axis(&self, scalar: Scalar, axis: usize) -> bool {
        let mut uses = Vec::with_capacity(scalar.index() + 1);
        for (node, _) in self.nodes.values().take(scalar.index() + 1) {
            let through_operand = node.operands().iter().any(|operand| uses[operand.index()]);
            uses.push(through_operand || node.sizes().any(|size| size.uses_axis(axis)));
        }
        uses[scalar.index()]
    }

    /// How far `offset` typically moves with a step along an axis, even where steps differ. An
    /// index read from data is taken to sweep its range once.
    pub fn typical_stride(&self, offset: &Size, axis: usize, extent: &Size) -> f64 {
        let steps = (extent.estimate() - 1).max(1);
        let at = |position: i64| {
            offset.estimate_at(&|atom| match atom {
                Atom::Data { scalar, .. } if position > 0 && self.uses_axis(*scalar, axis) => {
                    i64::MAX
                }
                _ if atom.is_axis(axis) => position,
                _ => 0,
            })
        };
        (at(steps) as f64 - at(0) as f64).abs() / steps as f64
    }

    /// What `scalar` is a cast of, through any number of them.
    pub fn before_casts(&self, mut scalar: Scalar) -> Scalar {
        while let Node::Apply(ScalarOp::Cast, operands) = self.node(scalar) {
            scalar = operands[0];
        }
        scalar
    }

    /// The load that `scalar` is, if it is one.
    pub fn load(&self, scalar: Scalar) -> Option<&Load> {
        match self.node(scalar) {
            Node::Load(load) => Some(load),
            _ => None,
        }
    }

    /// Whether `scalar` is a literal with no bit set.
    pub fn is_zero(&self, scalar: Scalar) -> bool {
        matches!(self.node(scalar), Node::Literal(literal) if literal.bits() == 0)
    }

    /// Whether the body can fail the call.
    pub fn can_fail(&self) -> bool {
        self.nodes.values().any(|(node, _)| matches!(node, Node::Require { .. }))
    }

    /// Whether it has a requirement that no result is computed from.
    fn has_stray_requirement(&self) -> bool {
        let count = |body: &Body| {
            body.nodes.values().filter(|(node, _)| matches!(node, Node::Require { .. })).count()
        };
        self.can_fail() && count(&self.extract(&self.results)) < count(self)
    }

    /// Roughly how many instructions one evaluation takes.
    pub fn cost(&self) -> usize {
        let cost = |(node, _): &(Node, _)| match node {
            Node::Literal(_) | Node::Argument(_) => 0,
            Node::Apply(op, _) if op.is_transcendental() => ScalarOp::POLYNOMIAL_COST,
            _ => 1,
        };
        self.nodes.values().map(cost).sum()
    }
}

impl Structured {
    /// Roughly how many points the iteration space has.
    pub fn points(&self) -> i64 {
        Size::product(&self.extents()).estimate()
    }

    /// The two factors, if the operation is a sum of products in any order.
    pub fn factors(&self) -> Option<[Scalar; 2]> {
        self.reduction.as_ref()?.factors(&self.body)
    }
}

impl Reduction {
    /// The two factors, if reducing `body` sums products in any order, and does nothing else.
    pub fn factors(&self, body: &Body) -> Option<[Scalar; 2]> {
        let Node::Apply(op, x) = body.node(*body.results.first()?) else { return None };
        let is_product = match op {
            ScalarOp::Mul | ScalarOp::DotPairs => true,
            ScalarOp::DotQuads | ScalarOp::DotSignedQuads | ScalarOp::DotBf16 => body.is_zero(x[2]),
            _ => false,
        };
        let is_sum = self.operation() == Some(ScalarOp::Add);
        (is_product && is_sum && !body.has_stray_requirement()).then(|| [x[0], x[1]])
    }
}

/// A sum of products seen as a batch of matrix multiplications: a matmul, a convolution, a step
/// of attention. Its columns are the last parallel axis.
#[derive(Clone, Debug)]
pub struct Contraction {
    /// The factor that is the same in every column.
    pub left: Scalar,
    /// The factor that is the same in every row.
    pub right: Scalar,
    /// The parallel axes that `right` does not use.
    pub rows: Vec<usize>,
    /// The others, but for the columns.
    pub batch: Vec<usize>,
}

impl Contraction {
    pub fn of(op: &Structured) -> Option<Self> {
        let [a, b] = op.factors().filter(|_| !op.reduced.is_empty())?;
        let columns = op.parallel.len().checked_sub(1)?;
        let (left, right) = match [a, b].map(|factor| op.body.uses_axis(factor, columns)) {
            [false, true] => (a, b),
            [true, false] => (b, a),
            _ => return None,
        };
        let (batch, rows) = (0..columns).partition(|&axis| op.body.uses_axis(right, axis));
        Some(Self { left, right, rows, batch })
    }

    /// How many rows there are, given the operation's parallel extents.
    pub fn row_count(&self, parallel: &[Size]) -> Size {
        Size::product(self.rows.iter().map(|&axis| &parallel[axis]))
    }
}
