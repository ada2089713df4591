//! Reads modules, functions and operations back from text.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;

use cranelift_entity::EntityRef;

use super::global::{global, parameter};
use super::lex::Cursor;
use super::parse_body::{BodyParser, literal, scalar_op};
use super::usual_reduction;
use crate::{
    Check, Configuration, Dispatch, ElementType, Error, Extend, Function, Launch, Module, Op,
    OpKind, Reduction, Relation, Result, Role, Size, Source, Structured, Symbol, Tensor, TensorExt,
    Type, Value, Values, Weight, Work, Workgroups, verify, verify_module,
};

/// Values keep their numbers, so this bounds the table of types.
const MOST_VALUES: usize = 1 << 22;

/// The module that `text` describes, verified.
pub fn parse(text: &str) -> Result<Module> {
    let (mut cursor, mut module) = (Cursor::new(text), Module::default());
    while !cursor.is_at_end() {
        if cursor.sees("global") || cursor.sees("mutable") {
            module.globals.push(global(&mut cursor)?);
        } else if cursor.eat("initializer") {
            module.initializers.push(Parser::default().function(&mut cursor)?);
        } else {
            module.functions.push(Parser::default().function(&mut cursor)?);
        }
    }
    verify_module(&module).map_err(|fault| cursor.error(fault))?;
    Ok(module)
}

impl FromStr for Function {
    type Err = Error;

    /// The one function that `text` describes, verified.
    fn from_str(text: &str) -> Result<Function> {
        let mut cursor = Cursor::new(text);
        let function = Parser::default().function(&mut cursor)?;
        if cursor.is_at_end() { Ok(function) } else { Err(cursor.expected("nothing more")) }
    }
}

/// What a function has declared so far.
#[derive(Default)]
pub(super) struct Parser {
    pub values: Values,
    pub symbols: HashMap<String, Symbol>,
    /// How many blocks are open.
    pub depth: usize,
}

pub(super) fn value(text: &mut Cursor) -> Result<Value> {
    text.expect("%")?;
    text.word("a value's number", |word| word.parse().ok().filter(|&n| n < MOST_VALUES))
        .map(Value::new)
}

/// The name of an input or an output, after its role if it has one, and up to its value.
fn port(
    text: &mut Cursor,
    names: &mut Vec<String>,
    roles: &mut BTreeMap<usize, Role>,
) -> Result<()> {
    use Role::{Complex, Flag, Scalar, State, Table};
    let words = ["flag", "table", "parts", "number", "state"];
    for (word, role) in words.into_iter().zip([Flag, Table, Complex, Scalar, State]) {
        if text.eat_all(&[word, "of"]) {
            roles.insert(names.len(), role);
        }
    }
    names.push(text.name()?);
    text.expect("=")
}

impl Parser {
    fn function(mut self, text: &mut Cursor) -> Result<Function> {
        let start = *text;
        text.expect("function")?;
        let mut function = Function { name: text.name()?, ..Function::default() };
        if text.sees("<") {
            text.list("<>", |text| self.declaration(text))?;
        }
        function.body.parameters = text.list("()", |text| {
            port(text, &mut function.input_names, &mut function.input_roles)?;
            self.result(text)
        })?;
        text.expect("{")?;
        while !text.eat("return") {
            function.body.ops.push(self.op(text, false)?);
        }
        if !text.sees("}") {
            function.body.results = text.separated(|text| {
                port(text, &mut function.output_names, &mut function.output_roles)?;
                value(text)
            })?;
        }
        text.expect("}")?;
        function.values = self.values;
        verify(&function).map_err(|fault| start.error(fault))?;
        Ok(function)
    }

    pub fn declaration(&mut self, text: &mut Cursor) -> Result<Symbol> {
        let mut symbol = Symbol::size(&text.name()?);
        if text.eat("in") {
            symbol.min = text.number(ElementType::I64)?.bits() as i64;
            if text.eat("..=") {
                symbol.max = text.number(ElementType::I64)?.bits() as i64;
            } else {
                text.expect("..")?;
            }
        }
        self.symbols.insert(symbol.name.to_string(), symbol.clone());
        Ok(symbol)
    }

    pub fn size(&self, text: &mut Cursor) -> Result<Size> {
        BodyParser::new(self, &[], &[]).size(text)
    }

    fn sizes(&self, text: &mut Cursor) -> Result<Vec<Size>> {
        text.list("[]", |text| self.size(text))
    }

    /// A value that is being defined, with its type unless a dispatch states that inside.
    pub fn result(&mut self, text: &mut Cursor) -> Result<Value> {
        let value = value(text)?;
        let mut ahead = *text;
        while ahead.eat(",") && self::value(&mut ahead).is_ok() {}
        if ahead.eat_all(&["=", "dispatch"]) {
            return Ok(value);
        }
        text.expect(":")?;
        let ty = Type { element: text.element_type()?, shape: self.sizes(text)? };
        while !self.values.is_valid(value) {
            self.values.push(Type { element: ElementType::F32, shape: Vec::new() });
        }
        self.values[value] = ty;
        Ok(value)
    }

    pub fn op(&mut self, text: &mut Cursor, in_dispatch: bool) -> Result<Op> {
        let mut results = Vec::new();
        if text.sees_value() {
            results = text.separated(|text| self.result(text))?;
            text.expect("=")?;
        }
        let ty = results.first().and_then(|&result| self.values.get(result)).cloned();
        let start = *text;
        let kind = match (text.word("an operation", Some)?, ty) {
            ("constant", Some(ty)) => OpKind::Constant(constant(text, &ty)?),
            (keyword @ ("map" | "reduce" | "fold"), Some(ty)) => {
                OpKind::Structured(self.structured(text, keyword, ty.shape)?)
            }
            (keyword @ ("scatter" | "scan" | "sort"), Some(_)) => {
                OpKind::Ordered(self.ordered(text, keyword, &results)?)
            }
            ("constant" | "map" | "reduce" | "fold" | "scatter" | "scan" | "sort", None) => {
                return Err(start.expected("a result and its type"));
            }
            ("parameter", _) => OpKind::Weight(Weight::Parameter(parameter(text)?)),
            ("global", _) => OpKind::Weight(Weight::Global(text.name()?)),
            ("extend", Some(ty)) => OpKind::Extend(extend(text, &ty)?),
            ("reshape", _) => OpKind::Reshape(value(text)?),
            ("check", _) => OpKind::Check(self.check(text)?),
            ("bind", _) => {
                let symbol = self.declaration(text)?;
                text.expect("=")?;
                let tensor = value(text)?;
                text.expect("[")?;
                let position = text.natural()?;
                text.expect("]")?;
                OpKind::Bind { symbol, tensor, position }
            }
            ("dispatch", _) if !in_dispatch => OpKind::Dispatch(self.dispatch(text)?),
            ("append", _) => {
                let base = value(text)?;
                text.expect(",")?;
                OpKind::Append { base, rows: value(text)? }
            }
            ("if", _) => OpKind::If(Box::new(self.branch(text)?)),
            ("while", _) => OpKind::While(Box::new(self.repeat(text)?)),
            ("extern", _) => {
                OpKind::Extern { name: text.string()?, inputs: text.list("()", value)? }
            }
            ("launch", _) => OpKind::Launch(self.launch(text)?),
            _ => return Err(start.expected("an operation")),
        };
        let mut source = Source::default();
        if text.eat("at") {
            let origins = text.separated(|text| Ok(Source::new(&text.name()?, &text.string()?)))?;
            source = origins.iter().fold(source, |source, origin| source.merge(origin));
        }
        Ok(Op { kind, results, source })
    }

    fn structured(
        &self,
        text: &mut Cursor,
        keyword: &str,
        parallel: Vec<Size>,
    ) -> Result<Structured> {
        let reduced = if keyword == "map" { Vec::new() } else { self.sizes(text)? };
        let body = BodyParser::new(self, &[&parallel[..], &reduced].concat(), &[]).body(text)?;
        let types: Vec<_> = body.results.iter().map(|&result| body.ty(result)).collect();
        let reduction = match keyword {
            "map" => None,
            _ => Some(Reduction { reorder: keyword == "reduce", ..self.reduction(text, &types)? }),
        };
        Ok(Structured { parallel, reduced, body, reduction })
    }

    pub fn reduction(&self, text: &mut Cursor, types: &[ElementType]) -> Result<Reduction> {
        let start = *text;
        let init = if text.eat("from") { text.separated(literal)? } else { Vec::new() };
        text.expect("by")?;
        if text.sees("{") {
            let combiner = BodyParser::new(self, &[], &types.repeat(2)).body(text)?;
            return Ok(Reduction { init, combiner, reorder: true });
        }
        let op = scalar_op(text)?;
        let reduction = match init[..] {
            [] => usual_reduction(op, types[0]),
            [init] => Some(Reduction::by(op, init)),
            _ => None,
        };
        reduction.ok_or_else(|| start.expected("`from` and one initial value"))
    }

    fn check(&self, text: &mut Cursor) -> Result<Check> {
        let left = self.size(text)?;
        let relation = match () {
            _ if text.eat("==") => Relation::Equal,
            _ if text.eat("<=") => Relation::AtMost,
            _ => return Err(text.expected("`==` or `<=`")),
        };
        Ok(Check { left, relation, right: self.size(text)?, message: text.string()? })
    }

    fn dispatch(&mut self, text: &mut Cursor) -> Result<Dispatch> {
        let mut region = Dispatch { ops: Vec::new(), workgroups: None };
        if text.eat("stages") {
            let stages = text.list("[]", |text| Ok(text.natural::<u32>()? as usize))?;
            text.expect("sharing")?;
            let (shared_axes, configuration) = (text.natural()?, configuration(text)?);
            region.workgroups = Some(Workgroups { stages, shared_axes, configuration });
        }
        text.expect("{")?;
        while !text.eat("}") {
            region.ops.push(self.op(text, true)?);
        }
        Ok(region)
    }

    fn launch(&self, text: &mut Cursor) -> Result<Launch> {
        let (entry, inputs) = (text.natural()?, text.list("()", value)?);
        text.expect("workgroups")?;
        let start = *text;
        let workgroups =
            self.sizes(text)?.try_into().map_err(|_| start.expected("three counts"))?;
        let constants = if text.eat("constants") { self.sizes(text)? } else { Vec::new() };
        let scratch_bytes = if text.eat("scratch") { self.size(text)? } else { Size::ZERO };
        let failures = if text.eat("failures") { text.list("[]", Cursor::string)? } else { vec![] };
        let mut otherwise = None;
        if text.eat("for") {
            let start = *text;
            let [condition] =
                self.sizes(text)?.try_into().map_err(|_| start.expected("one size"))?;
            text.expect("else")?;
            text.expect("launch")?;
            otherwise = Some(Box::new((condition, self.launch(text)?)));
        }
        Ok(Launch {
            otherwise,
            entry,
            inputs,
            constants,
            workgroups,
            scratch_bytes,
            failures,
            work: Work::default(),
        })
    }
}

fn extend(text: &mut Cursor, ty: &Type) -> Result<Extend> {
    let base = value(text)?;
    text.expect(",")?;
    let rows = value(text)?;
    text.expect("along")?;
    let (start, axis) = (*text, text.natural::<usize>()?);
    let capacity = ty.shape.get(axis).and_then(Size::as_symbol).cloned();
    let capacity = capacity.ok_or_else(|| start.expected("an axis whose size is a symbol"))?;
    Ok(Extend { base, rows, axis, capacity })
}

fn configuration(text: &mut Cursor) -> Result<Configuration> {
    let mut size = |word| text.eat(word).then(|| text.natural()).transpose();
    let (rows, columns, register_rows) = (size("rows")?, size("columns")?, size("register_rows")?);
    let mut workgroup_size = None;
    if text.eat("workgroup_size") {
        let (start, sizes) = (*text, text.list("[]", Cursor::natural)?);
        workgroup_size = Some(sizes.try_into().map_err(|_| start.expected("three sizes"))?);
    }
    Ok(Configuration { rows, columns, register_rows, workgroup_size })
}

pub(super) fn constant(text: &mut Cursor, ty: &Type) -> Result<Tensor> {
    let start = *text;
    if text.sees("...") {
        return Err(text.error("this constant's elements were left out of the text"));
    }
    let shape = ty.static_shape().ok_or_else(|| start.error("a constant needs a static shape"))?;
    let tensor = if text.sees("[") {
        Tensor::from_literals(ty.element, &shape, text.list("[]", |text| text.number(ty.element))?)
    } else {
        let bytes = Tensor::byte_len(ty.element, &shape).filter(|&n| u32::try_from(n).is_ok());
        let bytes = bytes.ok_or_else(|| start.error("this constant is too large for text"))?;
        let elements = std::iter::repeat_n(text.number(ty.element)?, bytes / ty.element.bytes());
        Tensor::from_literals(ty.element, &shape, elements)
    };
    tensor.map_err(|error| start.error(error))
}
