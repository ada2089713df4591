//! Globals, in `util` and in `ml_program`.

use eyrie_graph::{Global, Initial, Parameter};

use crate::dialects::func::NOT_A_MEMBER;
use crate::prelude::*;
use crate::program::name_of;

pub const ENTRIES: &[Entry] = &[
    Entry::refused("util.global", Custom(util_global), NOT_A_MEMBER),
    Entry::refused("util.initializer", Format("[? attributes <attrs> ?] <region>"), NOT_A_MEMBER),
    Entry::general("util.global.load", LOAD, |n| load(n, n.symbol("global")?)),
    Entry::general("util.global.store", STORE, |n| store(n, n.symbol("global")?)),
    Entry::general("util.global.address", LOAD, |_| Ok(vec![Item::Token])),
    Entry::general("util.global.load.indirect", LOAD_INDIRECT, |n| load(n, addressed(n, 0)?)),
    Entry::general("util.global.store.indirect", STORE_INDIRECT, |n| store(n, addressed(n, 1)?)),
    Entry::refused("ml_program.global", Custom(program_global), NOT_A_MEMBER),
    Entry::general("ml_program.global_load", LOAD, |n| load(n, n.symbol("global")?)),
    Entry::general("ml_program.global_load_const", LOAD, |n| load(n, n.symbol("global")?)),
    Entry::general("ml_program.global_store", ASSIGN, |n| store(n, n.symbol("global")?)),
];

const LOAD: Syntax = Format("[? immutable ?] $global <attrs> : <result> <attrs>");
const LOAD_INDIRECT: Syntax = Format("[? immutable ?] % <attrs> : <type> -> <result>");
const STORE: Syntax = Format("% , $global <attrs> : <type>");
const STORE_INDIRECT: Syntax = Format("% , % <attrs> : <type> -> <type>");
const ASSIGN: Syntax = Format("$global = % : <type> <attrs>");

/// `private mutable @name {…}`, and then `: type`, `= value`, or both.
fn util_global(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.visibility(op);
    p.format(op, "[? mutable +is_mutable ?] $sym_name <attrs>")?;
    p.format(op, "[? : $type ?] [? = $:initial_value ?]")
}

/// `private mutable @name(value) : type`.
fn program_global(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.visibility(op);
    p.format(op, "[? mutable +is_mutable ?] $sym_name [? ( $:value ) ?] : $type <attrs>")
}

/// What an operation that defines a global says.
struct Declaration<'a> {
    name: &'a str,
    ty: &'a Type,
    is_mutable: bool,
    initial: Option<&'a Attribute>,
}

impl<'a> Declaration<'a> {
    fn of(n: &Node, op: &'a Operation) -> Result<Self> {
        let name = name_of(op).unwrap_or_default();
        let initial = op.attribute("initial_value").or(op.attribute("value"));
        let ty = match op.attribute("type") {
            Some(Attribute::Type(ty)) if op.attribute("var_shape").is_none() => Some(ty),
            _ => initial.and_then(Attribute::ty),
        };
        let ty = ty.filter(|_| is_global(op));
        let ty = ty.ok_or_else(|| n.error(format!("@{name} is not a global with a type")))?;
        let is_mutable = op.attribute("is_mutable").is_some() || &*op.name == "tosa.variable";
        Ok(Self { name, ty, is_mutable, initial })
    }

    /// Its value, if the text gives that for good. The graph then needs no global.
    fn constant(&self) -> Option<&'a Attribute> {
        let is_written = |value: &&_| matches!(value, Attribute::Number(..) | Attribute::Dense(_));
        self.initial.filter(is_written).filter(|_| !self.is_mutable)
    }

    /// The names of its parts in the graph.
    fn parts(&self, n: &Node) -> Vec<String> {
        let parts = if self.ty.is_complex() { &[".real", ".imag"][..] } else { &[""] };
        parts.iter().map(|part| format!("{}{part}{}", self.name, n.program.suffix)).collect()
    }
}

pub fn is_global(op: &Operation) -> bool {
    op.name.ends_with(".global") || &*op.name == "tosa.variable"
}

/// The graph's globals for the one that `n` is at.
pub fn declare(n: &Node) -> Result<Vec<Global>> {
    let global = Declaration::of(n, n.op)?;
    if global.constant().is_some() {
        return Ok(Vec::new());
    }
    let (element, shape) = (n.storage(global.ty)?, global.ty.shape());
    let part = |(k, name)| {
        let initial = initial(n, &global, k)?;
        let part =
            Global { name, element, shape: shape.to_vec(), is_mutable: global.is_mutable, initial };
        let fits = match &part.initial {
            Initial::Constant(tensor) => part.accepts(&eyrie_graph::Type::of(tensor)),
            _ => true,
        };
        n.ensure(fits, "the initial value must have the global's type").map(|()| part)
    };
    global.parts(n).into_iter().enumerate().map(part).collect()
}

fn initial(n: &Node, global: &Declaration, part: usize) -> Result<Initial> {
    let Some(value) = global.initial else { return Ok(Initial::Zeros) };
    Ok(match value {
        Attribute::Number(x, _) => Initial::Constant(n.scalar_tensor(*x)?),
        Attribute::Dense(dense)
            if dense.ty == *global.ty && dense.stored().bytes().iter().all(|&byte| byte == 0) =>
        {
            Initial::Zeros
        }
        Attribute::Dense(dense) => Initial::Constant(n.dense_part(dense, part)?),
        Attribute::Other { name, .. } if &**name == "util.uninitialized" => Initial::Zeros,
        _ if global.ty.is_complex() => return Err(n.error("a parameter cannot be complex")),
        Attribute::Other { name, .. } if &**name == "ml_program.extern" => {
            Initial::Parameter(Parameter { scope: String::new(), key: global.name.to_owned() })
        }
        _ => Initial::Parameter(n.parameter_name(value)?),
    })
}

/// The global whose address is operand `k`.
fn addressed<'a>(n: &Node<'a>, k: usize) -> Result<&'a Operation> {
    let address = n.definition(n.operand_id(k)?).filter(|op| &*op.name == "util.global.address");
    let global = address.and_then(|op| n.program.symbol(op.attribute("global")?.as_str()?));
    global.ok_or_else(|| n.error("the address must come straight from util.global.address"))
}

pub fn load(n: &mut Node, global: &Operation) -> Result<Vec<Item>> {
    let global = Declaration::of(n, global)?;
    if let Some(value) = global.constant() {
        return Ok(vec![n.constant(value)?]);
    }
    let parts = global.parts(n).into_iter().map(|name| n.b.load_global(&name));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    Ok(vec![parts.get(1).map_or(parts[0].into(), |&im| Array::Complex(parts[0], im).into())])
}

pub fn store(n: &mut Node, global: &Operation) -> Result<Vec<Item>> {
    let global = Declaration::of(n, global)?;
    n.ensure(global.constant().is_none(), &format!("@{} is not mutable", global.name))?;
    let value = n.conform(n.item(0)?, global.ty, "global")?;
    for (name, part) in global.parts(n).iter().zip(n.array_of(&value)?.parts()) {
        n.b.store_global(name, part)?;
    }
    Ok(Vec::new())
}
