//! The operations on corresponding elements.

use crate::entry::plain;
use crate::formulas::operation::{self, floats, of_float, pair, primitive};
use crate::formulas::{bits, element, real};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    plain("stablehlo.add", operation::add),
    plain("stablehlo.subtract", operation::sub),
    plain("stablehlo.multiply", operation::mul),
    plain("stablehlo.divide", operation::div),
    plain("stablehlo.remainder", |p| primitive(p, ScalarOp::Rem)),
    plain("stablehlo.power", operation::pow),
    plain("stablehlo.atan2", operation::atan2),
    plain("stablehlo.maximum", operation::max),
    plain("stablehlo.minimum", operation::min),
    plain("stablehlo.clamp", clamp),
    plain("stablehlo.negate", operation::neg),
    plain("stablehlo.abs", operation::abs),
    plain("stablehlo.sign", operation::sign),
    plain("stablehlo.floor", |p| primitive(p, ScalarOp::Floor)),
    plain("stablehlo.ceil", |p| primitive(p, ScalarOp::Ceil)),
    plain("stablehlo.round_nearest_even", |p| primitive(p, ScalarOp::RoundEven)),
    plain("stablehlo.round_nearest_afz", |p| of_float(p, real::round_away)),
    plain("stablehlo.is_finite", |p| of_float(p, real::is_finite)),
    plain("stablehlo.sqrt", operation::sqrt),
    plain("stablehlo.rsqrt", operation::rsqrt),
    plain("stablehlo.cbrt", operation::cbrt),
    plain("stablehlo.exponential", operation::exp),
    plain("stablehlo.exponential_minus_one", operation::expm1),
    plain("stablehlo.log", operation::log),
    plain("stablehlo.log_plus_one", operation::log1p),
    plain("stablehlo.logistic", operation::logistic),
    plain("stablehlo.sine", operation::sin),
    plain("stablehlo.cosine", operation::cos),
    plain("stablehlo.tan", operation::tan),
    plain("stablehlo.tanh", operation::tanh),
    plain("stablehlo.and", |p| primitive(p, ScalarOp::And)),
    plain("stablehlo.or", |p| primitive(p, ScalarOp::Or)),
    plain("stablehlo.xor", |p| primitive(p, ScalarOp::Xor)),
    plain("stablehlo.not", |p| primitive(p, ScalarOp::Not)),
    plain("stablehlo.popcnt", |p| primitive(p, ScalarOp::Popcount)),
    plain("stablehlo.count_leading_zeros", |p| primitive(p, ScalarOp::LeadingZeros)),
    plain("stablehlo.shift_left", |p| primitive(p, ScalarOp::Shl)),
    plain("stablehlo.shift_right_logical", operation::shift_right_logical),
    plain("stablehlo.shift_right_arithmetic", operation::shift_right_arithmetic),
    plain("stablehlo.complex", operation::from_parts),
    plain("stablehlo.real", operation::real_part),
    plain("stablehlo.imag", operation::imaginary_part),
    plain("stablehlo.select", operation::select),
    plain("stablehlo.convert", operation::convert),
    // Any elementwise operation dequantises its operands and quantises its result.
    plain("stablehlo.uniform_quantize", operation::convert),
    plain("stablehlo.uniform_dequantize", operation::convert),
    Entry::elementwise("stablehlo.compare", COMPARE, compare),
    Entry::elementwise("stablehlo.reduce_precision", Custom(parse_precision), reduce_precision),
];

const COMPARE: Syntax =
    Format("$comparison_direction , % , % [? , $compare_type ?] <attrs> : <signature>");

fn clamp(p: &mut Point) -> Result<Element> {
    let [least, x, most] = p.operands()?;
    let raised = element::max(p, &x, &least);
    Ok(element::min(p, &raised, &most))
}

pub fn compare(p: &mut Point) -> Result<Element> {
    let [a, b] = match p.optional::<String>("compare_type")?.as_deref() {
        Some("TOTALORDER") => floats(p)?.map(|x| bits::total_order_key(p, x).into()),
        None | Some("NOTYPE" | "FLOAT" | "SIGNED") => pair(p)?,
        Some("UNSIGNED") => {
            let operands = p.reals()?;
            p.ensure(!p.ty(operands[0]).is_float(), "floats cannot be compared as unsigned")?;
            operands.map(|x| bits::as_unsigned(p, x).into())
        }
        Some(other) => return Err(p.error(format!("{other} is not a type of comparison"))),
    };
    let holds = match p.get::<String>("comparison_direction")?.as_str() {
        "EQ" => element::equal(p, &a, &b),
        "NE" => match (&a, &b) {
            (&Element::Real(a), &Element::Real(b)) => p.ne(a, b),
            _ => {
                let equal = element::equal(p, &a, &b);
                p.not(equal)
            }
        },
        "LT" => element::ordered(p, ScalarOp::Lt, &a, &b),
        "LE" => element::ordered(p, ScalarOp::Le, &a, &b),
        "GT" => element::ordered(p, ScalarOp::Lt, &b, &a),
        "GE" => element::ordered(p, ScalarOp::Le, &b, &a),
        other => return Err(p.error(format!("{other} is not a direction of comparison"))),
    };
    Ok(holds.into())
}

/// `%x, format = e5m10 : type`
fn parse_precision(p: &mut Parser, op: &mut Operation) -> Parsed {
    p.format(op, "% , format =")?;
    let counts = p.peek_word().and_then(|word| word.strip_prefix('e')?.split_once('m'));
    let counts = counts.and_then(|(e, m)| e.parse::<usize>().ok().zip(m.parse::<usize>().ok()));
    let (exponent, mantissa) = counts.ok_or_else(|| p.expected("a format such as e5m10"))?;
    p.word()?;
    op.attributes.insert("exponent_bits".into(), exponent.into());
    op.attributes.insert("mantissa_bits".into(), mantissa.into());
    p.format(op, "<attrs> : <signature>")
}

fn reduce_precision(p: &mut Point) -> Result<Element> {
    let count = |name| p.get(name).map(|count: usize| count.min(64) as u32);
    let (exponent, mantissa) = (count("exponent_bits")?, count("mantissa_bits")?);
    p.ensure(exponent > 0, "a format needs at least one bit of exponent")?;
    let [x] = floats(p)?;
    Ok(bits::reduce_precision(p, x, exponent, mantissa).into())
}
