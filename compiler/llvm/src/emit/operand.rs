//! Types, constants and values as LLVM spells them.

use std::fmt;

use eyrie_kernel::Type;
use eyrie_types::{ElementType, Literal};

/// A register or a constant. It displays with its type in front.
#[derive(Clone)]
pub struct Operand {
    pub ty: Type,
    pub text: String,
    /// What every lane holds, if that is known.
    pub literal: Option<Literal>,
}

impl Operand {
    pub fn new(ty: Type, text: impl Into<String>) -> Self {
        Self { ty, text: text.into(), literal: None }
    }

    pub fn literal(literal: Literal, lanes: usize, version: u32) -> Self {
        let text = match lanes {
            1 => scalar(literal),
            _ if literal.bits() == 0 => "zeroinitializer".to_owned(),
            _ if version >= 19 => {
                format!("splat ({} {})", element_name(literal.ty()), scalar(literal))
            }
            _ => vector(std::iter::repeat_n(literal, lanes)),
        };
        Self { ty: Type::Data(literal.ty(), lanes), text, literal: Some(literal) }
    }

    /// The given numbers, one to a lane.
    pub fn numbers(element: ElementType, numbers: &[usize]) -> Self {
        let literal = |&number: &usize| Literal::from_int(element, number as i128);
        let text = match numbers {
            [number] => scalar(literal(number)),
            _ => vector(numbers.iter().map(literal)),
        };
        Self::new(Type::Data(element, numbers.len()), text)
    }

    pub fn iota(ty: Type) -> Self {
        Self::numbers(ty.element(), &Vec::from_iter(0..ty.lanes()))
    }

    pub fn element(&self) -> ElementType {
        self.ty.element()
    }

    pub fn lanes(&self) -> usize {
        self.ty.lanes()
    }

    /// The type with this operand's lanes and another element.
    pub fn retyped(&self, element: ElementType) -> Type {
        Type::Data(element, self.lanes())
    }

    pub fn as_int(&self) -> Option<i128> {
        self.literal.map(Literal::to_int)
    }

    pub fn argument(&self) -> (String, String) {
        (type_name(self.ty), self.text.clone())
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", type_name(self.ty), self.text)
    }
}

pub fn type_name(ty: Type) -> String {
    match ty {
        Type::View(_) => "ptr".to_owned(),
        Type::Data(element, 1) => element_name(element),
        Type::Data(element, lanes) => vector_name(element, lanes),
    }
}

/// The name of a vector type, even of one lane.
pub fn vector_name(element: ElementType, lanes: usize) -> String {
    format!("<{lanes} x {}>", element_name(element))
}

/// A type as the name of an intrinsic has it.
pub fn suffix(ty: Type) -> String {
    let lanes = if ty.lanes() == 1 { String::new() } else { format!("v{}", ty.lanes()) };
    lanes + &element_suffix(ty.element())
}

/// An element type as the name of an intrinsic has it.
pub fn element_suffix(element: ElementType) -> String {
    match element {
        ElementType::F32 | ElementType::F64 => element.to_string(),
        _ => element_name(element),
    }
}

/// An `f16` is its pattern until it is cast, since moving integers is legal on every CPU.
fn element_name(element: ElementType) -> String {
    match element {
        ElementType::F32 => "float".to_owned(),
        ElementType::F64 => "double".to_owned(),
        _ => format!("i{}", element.bits()),
    }
}

fn scalar(literal: Literal) -> String {
    let bits = literal.bits();
    match literal.ty() {
        // A `float` is written as the `double` of the same value, which keeps a NaN's payload.
        ElementType::F32 if literal.to_f64().is_nan() => {
            format!("0x{:016X}", (bits >> 31 << 63) | (0x7FF << 52) | ((bits & 0x7F_FFFF) << 29))
        }
        ElementType::F32 => format!("0x{:016X}", literal.to_f64().to_bits()),
        ElementType::F64 => format!("0x{bits:016X}"),
        ElementType::Bool => (bits != 0).to_string(),
        ty => ((bits << (64 - ty.bits())) as i64 >> (64 - ty.bits())).to_string(),
    }
}

fn vector(lanes: impl Iterator<Item = Literal>) -> String {
    let lanes = lanes.map(|lane| format!("{} {}", element_name(lane.ty()), scalar(lane)));
    format!("<{}>", lanes.collect::<Vec<_>>().join(", "))
}
