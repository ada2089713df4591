//! Gives attention a branch of its own for a single query, as in a step of decoding.
//!
//! With many rows it pays to pack the keys and the values. With one, that would copy the whole
//! cache to read it once. The branch has the same operations with the symbol at 1, so the passes
//! that follow leave their operands where they are.

use std::collections::{BTreeSet, HashMap};

use eyrie_graph::build::Flag;
use eyrie_graph::{
    Atom, Block, Contraction, Function, If, Op, OpKind, Size, Structured, Type, Value, Values,
};

use crate::rewrite::constants;

/// Packing fewer elements than this for each batch position is not worth a branch.
const LEAST_PACKED: i64 = 1 << 12;
/// The operations between two contractions of one branch are at most so far apart.
const LONGEST_SPAN: usize = 64;

/// Says whether it made any branch.
pub fn branch_on_single_rows(function: &mut Function) -> bool {
    let (constant, mut changed) = (constants(function), false);
    let Function { values, body, .. } = function;
    body.for_each_block(&mut |block| {
        let symbol = |op: &Op| row_symbol(op.as_structured()?, &|value| constant[value]);
        let symbols: Vec<_> = block.ops.iter().map(symbol).collect();
        if symbols.iter().all(Option::is_none) {
            return;
        }
        let graph = Graph::of(block);
        let mut ops: Vec<_> = std::mem::take(&mut block.ops).into_iter().map(Some).collect();
        for (first, symbol) in symbols.iter().enumerate() {
            let Some(symbol) = symbol.as_ref().filter(|_| graph.is_free(&ops, first)) else {
                continue;
            };
            let members = graph.group(&ops, first, &|n| symbols[n].as_ref() == Some(symbol));
            let is_needed =
                |value: &Value| graph.users(*value).any(|user| !members.contains(&user));
            let taken: Vec<_> = members.iter().filter_map(|&n| ops[n].take()).collect();
            let results =
                taken.iter().flat_map(|op| op.results.clone()).filter(is_needed).collect();
            ops[members.last().copied().unwrap_or(first)] =
                Some(branch(taken, results, symbol, values));
            changed = true;
        }
        block.ops = ops.into_iter().flatten().collect();
    });
    changed
}

/// The symbol that counts the rows of `op`, if it is a contraction whose right operand is a
/// variable, and is large even where that symbol is 1.
fn row_symbol(op: &Structured, is_constant: &dyn Fn(Value) -> bool) -> Option<Size> {
    let contraction = Contraction::of(op)?;
    let rows = contraction.row_count(&op.parallel);
    let Atom::Symbol(symbol) = rows.as_atom()? else { return None };
    let packed = Size::product(op.parallel.last().into_iter().chain(&op.reduced));
    let is_variable =
        !op.body.extract(&[contraction.right]).loads().all(|load| is_constant(load.tensor));
    let is_large = packed.substitute(&at_one(&rows)).estimate() >= LEAST_PACKED;
    (is_variable && is_large && (symbol.min..=symbol.max).contains(&1)).then_some(rows)
}

fn at_one(symbol: &Size) -> impl Fn(&Atom) -> Option<Size> {
    move |atom| (symbol.as_atom() == Some(atom)).then_some(Size::ONE)
}

/// Who makes and who reads each value of a block, by position. The block's results are read last.
#[derive(Default)]
struct Graph {
    producers: HashMap<Value, usize>,
    users: HashMap<Value, Vec<usize>>,
}

impl Graph {
    fn of(block: &Block) -> Self {
        let mut graph = Self::default();
        for (n, operands) in
            block.ops.iter().map(Op::operands).chain([block.results.clone()]).enumerate()
        {
            operands
                .into_iter()
                .for_each(|operand| graph.users.entry(operand).or_default().push(n));
        }
        for (n, op) in block.ops.iter().enumerate() {
            graph.producers.extend(op.results.iter().map(|&result| (result, n)));
        }
        graph
    }

    fn users(&self, value: Value) -> impl Iterator<Item = usize> {
        self.users.get(&value).into_iter().flatten().copied()
    }

    /// Whether the operation can go into a branch. One that a script names stays as it is.
    fn is_free(&self, ops: &[Option<Op>], n: usize) -> bool {
        ops[n].as_ref().is_some_and(|op| op.as_structured().is_some() && op.source.pin().is_none())
    }

    /// `first`, what follows from it up to the next such contraction, and the maps that only
    /// these read. Nothing else reads one of them before the last.
    fn group(
        &self,
        ops: &[Option<Op>],
        first: usize,
        is_like: &dyn Fn(usize) -> bool,
    ) -> BTreeSet<usize> {
        let op = |n: usize| ops[n].iter();
        let producers =
            |n: usize| op(n).flat_map(Op::operands).filter_map(|v| self.producers.get(&v).copied());
        let mut members = BTreeSet::from([first]);
        let mut chain = members.clone();
        for n in (first + 1..ops.len()).take(LONGEST_SPAN) {
            if !producers(n).any(|producer| chain.contains(&producer)) {
                continue;
            }
            let contracts =
                op(n).filter_map(Op::as_structured).any(|op| Contraction::of(op).is_some());
            if !self.is_free(ops, n) || contracts && !is_like(n) {
                break;
            }
            chain.insert(n);
            if contracts {
                members = chain;
                break;
            }
        }
        let mut candidates: BTreeSet<_> = members.iter().flat_map(|&n| producers(n)).collect();
        while let Some(n) = candidates.pop_last() {
            let is_map = op(n).filter_map(Op::as_structured).any(|op| op.reduction.is_none());
            let mut users = op(n).flat_map(|op| &op.results).flat_map(|&result| self.users(result));
            if is_map && self.is_free(ops, n) && users.all(|user| members.contains(&user)) {
                members.insert(n);
            }
        }
        members
    }
}

/// The operation that gives the `results` of `ops`, by a copy of them where `symbol` is 1.
fn branch(ops: Vec<Op>, results: Vec<Value>, symbol: &Size, values: &mut Values) -> Op {
    let source = ops[ops.len() - 1].source.clone();
    let mut copy = |change: &dyn Fn(&Atom) -> Option<Size>| {
        let (mut block, mut renamed) = (Block::default(), HashMap::new());
        for mut op in ops.iter().cloned() {
            op.replace_operands(&|value| renamed.get(&value).copied().unwrap_or(value));
            let structured = op.as_structured().expect("members are structured").substitute(change);
            for result in &mut op.results {
                let new = values.push(Type::new(values[*result].element, &structured.parallel));
                renamed.insert(std::mem::replace(result, new), new);
            }
            block.ops.push(Op { kind: OpKind::Structured(structured), ..op });
        }
        for result in &results {
            let (kind, view) =
                (OpKind::Reshape(renamed[result]), values.push(values[*result].clone()));
            block.ops.push(Op { kind, results: vec![view], source: source.clone() });
            block.results.push(view);
        }
        block
    };
    let branches = [copy(&at_one(symbol)), copy(&|_| None)];
    let kind = If { condition: Flag::equal(symbol, 1).into(), branches, result_sizes: Vec::new() };
    Op { kind: OpKind::If(Box::new(kind)), results, source }
}
