//! An operation's arguments, each of which is an operand now and may once have been an attribute.

use eyrie_graph::Tensor;

use crate::prelude::*;

/// Operand `k` and its sizes, of which there must be `N`.
pub fn ranked<const N: usize>(n: &mut Node, k: usize) -> Result<(Value, [Size; N])> {
    let value = n.real(k)?;
    let shape = n.b.shape(value).try_into();
    Ok((value, shape.map_err(|_| n.error(format!("operand {k} must have {N} axes")))?))
}

/// The `count` integers of the attribute `name` or else of operand `k`.
pub fn list(n: &mut Node, k: usize, name: &str, count: usize) -> Result<Vec<Size>> {
    let sizes = any_list(n, k, name)?;
    n.ensure(sizes.len() == count, &format!("{name} must have {count} elements")).map(|()| sizes)
}

pub fn any_list(n: &mut Node, k: usize, name: &str) -> Result<Vec<Size>> {
    let sizes = match n.optional::<Vec<i64>>(name)? {
        Some(numbers) => numbers.into_iter().map(Size::from).collect(),
        None => n.sizes(k)?,
    };
    let is_moderate = |size: &Size| size.as_const().is_none_or(|n| n.unsigned_abs() < 1 << 48);
    n.ensure(sizes.iter().all(is_moderate), &format!("{name} is too large")).map(|()| sizes)
}

/// Operand `k` as a vector, if there is one; else the numbers of the attribute at `path`, or 0.
pub fn numbers(n: &mut Node, k: usize, path: &str) -> Result<Value> {
    if k < n.operand_count() {
        let value = n.real(k)?;
        let count = n.b.ty(value).element_count();
        return n.b.reshape(value, &[count]);
    }
    let numbers = match n.optional(path)? {
        Some(Attribute::Array(_) | Attribute::Dense(_)) => n.get(path)?,
        _ => vec![n.get_or(path, 0i64)?],
    };
    let tensor = Tensor::from_slice(&[numbers.len()], &numbers);
    Ok(n.b.constant(tensor.map_err(|cause| n.error(cause.to_string()))?))
}

/// Like [`numbers`], for just one, which is given no axis.
pub fn number(n: &mut Node, k: usize, path: &str) -> Result<Value> {
    let vector = numbers(n, k, path)?;
    n.b.reshape(vector, &[])
}

/// A zero point: operand `k`; or else the attribute `name`, which once was in `quantization_info`.
pub fn zero_point(n: &mut Node, k: usize, name: &str) -> Result<Value> {
    match n.op.attribute("quantization_info") {
        Some(_) => number(n, k, &format!("quantization_info/{}", name.replace("input1", "input"))),
        None => number(n, k, name),
    }
}

/// `x` as a `ty`, less its [`zero_point`].
/// A float has none, and stays as it is.
pub fn centred(n: &mut Node, x: Value, k: usize, name: &str, ty: ElementType) -> Result<Value> {
    if n.b.element(x).is_float() {
        return Ok(x);
    }
    let zero_point = zero_point(n, k, name)?;
    n.b.elementwise([x, zero_point], |e, [x, zero_point]| {
        let zero_point = e.cast(zero_point, e.ty(x));
        let [x, zero_point] = [x, zero_point].map(|x| e.cast(x, ty));
        e.sub(x, zero_point)
    })
}

/// Whether a NaN loses to a number, instead of being passed on.
pub fn ignores_nan<'a>(site: &impl Site<'a>) -> Result<bool> {
    match site.optional::<String>("nan_mode")?.as_deref() {
        None | Some("PROPAGATE") => Ok(false),
        Some("IGNORE") => Ok(true),
        Some(other) => Err(site.error(format!("{other} is not a nan_mode"))),
    }
}
