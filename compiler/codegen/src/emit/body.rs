//! Scalar bodies, evaluated a vector at a time. What is the same in every lane stays a scalar.

use cranelift_entity::EntityRef;
use eyrie_graph::{Body, ElementType, Literal, Node, Reduction, ScalarOp};
use eyrie_kernel::gpu::GpuInst;
use eyrie_kernel::{Access, Inst, Value, numeric};

use super::{Emitter, Point};

impl Emitter {
    /// The results of `body` at `point`.
    pub fn evaluate(&mut self, body: &Body, point: &Point, arguments: &[Value]) -> Vec<Value> {
        self.evaluate_together(body, &[(point.clone(), arguments.to_vec())]).remove(0)
    }

    /// The results of `body` at each point, given its arguments there. The points, which number a
    /// power of two, go through it in step, and through a polynomial as one long vector. Their
    /// chains of instructions then overlap, where each alone would wait for its own results.
    pub fn evaluate_together(
        &mut self,
        body: &Body,
        points: &[(Point, Vec<Value>)],
    ) -> Vec<Vec<Value>> {
        let mut data: Vec<Vec<Value>> = vec![Vec::with_capacity(body.nodes.len()); points.len()];
        for (node, ty) in body.nodes.values() {
            if let Node::Apply(op, operands) = node
                && let ([x], [_, _, ..]) = (&operands[..], points)
                && op.is_transcendental()
                && let lanes @ 2.. = self.b.ty(data[0][x.index()]).lanes()
                && data.iter().all(|data| self.b.ty(data[x.index()]).lanes() == lanes)
            {
                let joined =
                    self.join(&data.iter().map(|data| data[x.index()]).collect::<Vec<_>>());
                let joined = numeric::apply(&mut self.b, *op, &[joined], *ty, *ty);
                for (n, data) in data.iter_mut().enumerate() {
                    data.push(self.b.shuffle(
                        joined,
                        joined,
                        (n * lanes..(n + 1) * lanes).collect(),
                    ));
                }
                continue;
            }
            for ((point, arguments), data) in points.iter().zip(&mut data) {
                let value = match node {
                    Node::Literal(literal) => numeric::literal(&mut self.b, *literal),
                    Node::Argument(position) => arguments[*position],
                    Node::Index(size) => self.size_as_data(&point.locate(size), data),
                    Node::Load(load) => self.load(load, *ty, point, data),
                    Node::Apply(op, operands) => {
                        let from = body.ty(operands[operands.len() - 1]);
                        let operands: Vec<_> = operands.iter().map(|x| data[x.index()]).collect();
                        numeric::apply(&mut self.b, *op, &operands, from, *ty)
                    }
                    Node::Require { value, condition, message } => {
                        self.require(data[condition.index()], message, point);
                        data[value.index()]
                    }
                };
                data.push(value);
            }
        }
        data.iter()
            .map(|data| body.results.iter().map(|result| data[result.index()]).collect())
            .collect()
    }

    /// Equal vectors, which number a power of two, end to end.
    fn join(&mut self, vectors: &[Value]) -> Value {
        if let [vector] = vectors {
            return *vector;
        }
        let (first, second) = vectors.split_at(vectors.len() / 2);
        let (first, second) = (self.join(first), self.join(second));
        self.b.shuffle(first, second, (0..2 * self.b.ty(first).lanes()).collect())
    }

    /// The accumulators that `reduction` starts from.
    pub fn initial(&mut self, reduction: &Reduction, lanes: usize) -> Vec<Value> {
        let mut splat = |literal: &Literal| {
            let scalar = numeric::literal(&mut self.b, *literal);
            self.b.splat(scalar, lanes)
        };
        reduction.init.iter().map(&mut splat).collect()
    }

    /// The accumulators after the elements of `body` at `point`.
    pub fn accumulate(
        &mut self,
        reduction: &Reduction,
        body: &Body,
        point: &Point,
        sums: &[Value],
    ) -> Vec<Value> {
        let ty = reduction.init[0].ty();
        let next = match reduction.factors(body).filter(|_| numeric::register_type(ty) == ty) {
            Some(factors) => {
                let factors = self.evaluate(&body.extract(&factors), point, &[]);
                vec![self.multiply_add(body, [factors[0], factors[1]], sums[0])]
            }
            None => {
                let elements = self.evaluate(body, point, &[]);
                self.merge(reduction, sums, &elements)
            }
        };
        next.into_iter().map(|value| self.b.splat(value, point.lanes)).collect()
    }

    /// Two sets of accumulators, combined.
    pub fn merge(
        &mut self,
        reduction: &Reduction,
        first: &[Value],
        second: &[Value],
    ) -> Vec<Value> {
        self.evaluate(&reduction.combiner, &Point::scalar(Vec::new()), &[first, second].concat())
    }

    /// `sum` plus the product that `body` yields, given its factors. Floats are rounded once.
    pub fn multiply_add(&mut self, body: &Body, [a, b]: [Value; 2], sum: Value) -> Value {
        let product = match *body.node(body.results[0]) {
            Node::Apply(op, _) if op.arity() == 3 => {
                let ty = self.b.ty(sum).element();
                return numeric::apply(&mut self.b, op, &[a, b, sum], ty, ty);
            }
            Node::Apply(op, _) if self.b.ty(sum).element().is_integer() => {
                self.b.apply(op, &[a, b])
            }
            _ => return self.b.apply(ScalarOp::Fma, &[a, b, sum]),
        };
        self.b.apply(ScalarOp::Add, &[product, sum])
    }

    /// Combines the lanes of vectors, half against half, down to scalars. Where their number is
    /// not a power of two the halves overlap, which only an idempotent combination can bear.
    pub fn across_lanes(
        &mut self,
        mut vectors: Vec<Value>,
        combine: impl Fn(&mut Self, &[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let mut lanes = vectors.iter().map(|&vector| self.b.ty(vector).lanes()).max().unwrap_or(1);
        while lanes > 1 {
            let whole: Vec<_> = vectors.iter().map(|&vector| self.b.splat(vector, lanes)).collect();
            let upper = lanes / 2;
            lanes -= upper;
            let [low, high] = [0, upper].map(|start| {
                let half = |&vector: &Value| {
                    self.b.shuffle(vector, vector, (start..start + lanes).collect())
                };
                whole.iter().map(half).collect::<Vec<_>>()
            });
            vectors = combine(self, &low, &high);
        }
        vectors
    }

    /// The rows of a square with these columns, which number a power of two. Each round swaps the
    /// corners of the blocks of one size.
    pub fn transpose(&mut self, mut vectors: Vec<Value>) -> Vec<Value> {
        let lanes = vectors.len();
        for side in (0..lanes.ilog2()).rev().map(|round| 1 << round) {
            for upper in (0..lanes).filter(|n| n & side == 0) {
                let [a, b] = [upper, upper + side].map(|n| self.b.splat(vectors[n], lanes));
                for shift in [0, side] {
                    let source =
                        |n: usize| shift + if n & side == 0 { n } else { lanes + n - side };
                    vectors[upper + shift] = self.b.shuffle(a, b, (0..lanes).map(source).collect());
                }
            }
        }
        vectors
    }

    /// Records `message` in the status if `condition` is false in any lane that exists.
    fn require(&mut self, condition: Value, message: &str, point: &Point) {
        let failed = self.b.apply(ScalarOp::Not, &[condition]);
        let failed = self.restrict(failed, point);
        let any =
            |e: &mut Self, a: &[Value], b: &[Value]| vec![e.b.apply(ScalarOp::Or, &[a[0], b[0]])];
        let failed = self.across_lanes(vec![failed], any)[0];

        if !self.failures.iter().any(|known| known == message) {
            self.failures.push(message.to_owned());
        }
        let code = self.failures.iter().take_while(|known| *known != message).count() + 1;
        let code = self.b.literal(Literal::from_int(ElementType::I32, code as i128), 1);
        let status = *self.status.get_or_insert_with(|| self.b.binding(ElementType::I32, true));
        let store = match self.b.workgroup() {
            Some(_) => Inst::Gpu(GpuInst::StoreAtomic(status, code)),
            None => Inst::Store(Access::contiguous(status), code),
        };
        self.branch(failed, |e| e.b.push(store, &[]), |_| Vec::new());
    }
}
