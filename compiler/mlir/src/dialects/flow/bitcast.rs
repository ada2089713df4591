//! The bits of a tensor as elements of another width, with the lowest bits first.

use eyrie_graph::formula;
use eyrie_graph::size::linearize;

use super::after_sizes;
use crate::dialects::tensor::shape_from_operands;
use crate::formulas::bits;
use crate::prelude::*;

pub fn bitcast(n: &mut Node) -> Result<Array> {
    let (source, shape) = (n.array(0)?, shape_from_operands(n, after_sizes(n, 0)?)?);
    let (result, ty) = (n.result_type(0)?, n.storage(n.result_type(0)?)?);
    let (from, to) = (width(n, n.operand_type(0)?)?, width(n, result)?);
    let stream = interleaved(n, source)?;
    let parts = 1 + usize::from(result.is_complex());
    let (given, needed) = (&n.b.shape(stream)[0] * from, Size::product(&shape) * (parts * to));
    n.b.check(&given, Relation::Equal, &needed, "a bitcast must keep the number of bits")?;
    let word = bits::integer_type(from.max(to).max(8) as u32, false);
    let word = word.filter(|_| from.is_power_of_two() && to.is_power_of_two());
    let word = word.ok_or_else(|| n.error("the widths must be powers of two"))?;

    let piece = |e: &mut BodyBuilder, position: Size| {
        let element = e.load(stream, &[position]);
        let unsigned = bits::as_unsigned(e, element);
        e.cast(unsigned, word)
    };
    let element = |e: &mut BodyBuilder, position: Size| {
        let joined = if from > to {
            let (whole, within) = position.div_mod(&(from / to).into());
            let (whole, shift) = (piece(e, whole), e.index(within * to));
            let shift = e.cast(shift, word);
            e.shr(whole, shift)
        } else {
            let first = piece(e, &position * (to / from));
            (1..to / from).fold(first, |low, k| {
                let next = piece(e, &position * (to / from) + k);
                formula!(e, or(low, shl(next, { (k * from) as f64 })))
            })
        };
        match bits::integer_type(ty.bits(), false) {
            Some(unsigned) => {
                let low = e.cast(joined, unsigned);
                bits::reinterpret(e, low, ty)
            }
            None => formula!(e, ne(and(joined, 1.0), 0.0)),
        }
    };
    n.map(&shape, |p, index| {
        let first = linearize(index, &shape) * parts;
        Ok(match parts {
            1 => element(p, first).into(),
            _ => [element(p, first.clone()), element(p, first + 1)].into(),
        })
    })
}

/// How many bits IREE stores for an element, or for a part of a complex one.
fn width(n: &Node, ty: &Type) -> Result<usize> {
    let is_packed = |encoding: &str| encoding.contains("packed_storage");
    Ok(match (n.storage(ty)?, ty) {
        (ElementType::Bool, Type::Tensor(ty)) if !ty.encoding.as_deref().is_some_and(is_packed) => {
            8
        }
        (element, _) => element.bits() as usize,
    })
}

/// All the numbers of `array` in one row, with each imaginary part after its real one.
fn interleaved(n: &mut Node, array: Array) -> Result<Value> {
    let count = Size::product(&n.shape(array));
    let columns =
        array.parts().into_iter().map(|part| n.b.reshape(part, &[count.clone(), Size::ONE]));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let pairs = n.b.concat(&columns, 1)?;
    n.b.reshape(pairs, &[count * columns.len()])
}
