//! Tensors and numbers, as IREE prints them.

use std::fmt::{self, Display, Formatter};

use eyrie_types::{Tensor, TensorExt};

use crate::values::text::TensorType;

/// C's `%G`: six significant digits, without trailing zeros.
pub fn general(x: f64) -> String {
    if !x.is_finite() {
        let sign = if x.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if x.is_nan() { "NAN" } else { "INF" });
    }
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let scientific = format!("{x:.5e}");
    let (digits, exponent) = scientific.split_once('e').expect("the format has an exponent");
    match exponent.parse::<i32>().expect("an exponent is a number") {
        exponent @ -4..6 => trimmed(&format!("{x:.*}", (5 - exponent) as usize)),
        exponent => format!("{}E{exponent:+03}", trimmed(digits)),
    }
}

/// The element at `position`. IREE shows the bytes of a complex one, and of a narrow one.
pub fn element(tensor: &Tensor, position: usize) -> String {
    let ty = tensor.element_type();
    match tensor.literal(position).filter(|_| ty.bits() >= 8 && !ty.is_complex()) {
        Some(literal) if ty.is_float() => general(literal.to_f64()),
        Some(literal) => literal.to_int().to_string(),
        None => {
            let bytes = &tensor.bytes()[position * ty.bytes()..][..ty.bytes()];
            bytes.iter().map(|byte| format!("{byte:02X}")).collect()
        }
    }
}

/// A tensor with at most so many of its elements.
pub struct View<'a>(pub &'a Tensor, pub usize);

impl View<'_> {
    /// Writes block number `block` of those whose shape is `shape`.
    fn block(&self, f: &mut Formatter<'_>, shape: &[usize], block: usize) -> fmt::Result {
        let &Self(tensor, most) = self;
        let (&size, inner) = shape.split_first().unwrap_or((&1, &[]));
        if !inner.is_empty() {
            return (0..size).try_for_each(|n| {
                f.write_str("[")?;
                self.block(f, inner, block * size + n)?;
                f.write_str("]")
            });
        }
        let shown = most.saturating_sub(block * size).min(size);
        let row = (0..shown).map(|n| element(tensor, block * size + n));
        f.write_str(&Vec::from_iter(row).join(" "))?;
        f.write_str(if shown < size { "..." } else { "" })
    }
}

impl Display for View<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", TensorType::of(self.0))?;
        self.block(f, self.0.shape(), 0)
    }
}

#[cfg(test)]
mod tests {
    use super::general;

    #[test]
    fn numbers_print_as_in_c() {
        for (x, printed) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (100000.0, "100000"),
            (999999.5, "1E+06"),
            (0.0001, "0.0001"),
            (0.00001234567, "1.23457E-05"),
            (-2.50, "-2.5"),
            (1e100, "1E+100"),
            (f64::NEG_INFINITY, "-INF"),
        ] {
            assert_eq!(general(x), printed);
        }
    }
}
