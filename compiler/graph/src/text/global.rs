//! Globals and weights as text, both ways.

use std::fmt::{self, Display, Formatter};

use super::lex::Cursor;
use super::parse::constant;
use super::print::{elements, list, name};
use crate::{Global, Initial, Parameter, Result, Type, Weight};

/// `mutable global cache: f32[?, 4] = zeros`, on a line of its own.
impl Display for Global {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mutable = if self.is_mutable { "mutable " } else { "" };
        let sizes = self.shape.iter().map(|size| size.map_or("?".into(), |n| n.to_string()));
        write!(f, "{mutable}global {}: {}[{}] = ", name(&self.name), self.element, list(sizes))?;
        match &self.initial {
            Initial::Zeros => writeln!(f, "zeros"),
            Initial::Constant(tensor) => {
                writeln!(f, "constant {:?} {}", tensor.shape(), elements(tensor, f.alternate()))
            }
            Initial::Parameter(parameter) => writeln!(f, "parameter {parameter}"),
        }
    }
}

impl Display for Weight {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Weight::Parameter(parameter) => write!(f, "parameter {parameter}"),
            Weight::Global(global) => write!(f, "global {}", name(global)),
        }
    }
}

pub(super) fn global(text: &mut Cursor) -> Result<Global> {
    let is_mutable = text.eat("mutable");
    text.expect("global")?;
    let name = text.name()?;
    text.expect(":")?;
    let element = text.element_type()?;
    let size = |text: &mut Cursor| Ok(text.natural::<u32>()? as usize);
    let shape = text.list("[]", |text| (!text.eat("?")).then(|| size(text)).transpose())?;
    text.expect("=")?;
    let start = *text;
    let initial = match text.word("an initial value", Some)? {
        "zeros" => Initial::Zeros,
        "parameter" => Initial::Parameter(parameter(text)?),
        "constant" => {
            let ty = Type::new(element, text.list("[]", size)?);
            Initial::Constant(constant(text, &ty)?)
        }
        _ => return Err(start.expected("`zeros`, `constant` or `parameter`")),
    };
    Ok(Global { name, element, shape, is_mutable, initial })
}

pub(super) fn parameter(text: &mut Cursor) -> Result<Parameter> {
    let first = text.string()?;
    Ok(match text.eat("::") {
        true => Parameter { scope: first, key: text.string()? },
        false => Parameter { scope: String::new(), key: first },
    })
}
