//! Tensors as text, in IREE's syntax: `2x3xf32=[1 2 3][4 5 6]`.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use eyrie_types::{AlignedBytes, Bytes, ElementType, Literal, Tensor, TensorError, TensorExt};

use crate::failure::{Failure, Result};
use crate::terminal::count;

/// The part before the `=`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorType {
    pub element: ElementType,
    pub shape: Vec<usize>,
}

impl TensorType {
    pub fn of(tensor: &Tensor) -> Self {
        Self { element: tensor.element_type(), shape: tensor.shape().to_vec() }
    }

    pub fn byte_len(&self) -> Result<usize> {
        Tensor::byte_len(self.element, &self.shape)
            .ok_or_else(|| Failure::invalid(format!("{self} has too many elements")))
    }

    /// The tensor whose element at each row-major position is `element(position)`. A complex
    /// element takes two positions.
    pub fn fill(&self, mut element: impl FnMut(usize) -> Literal) -> Result<Tensor> {
        let (len, width) = (self.byte_len()?, self.element.part().bytes());
        let mut data = AlignedBytes::zeroed(len).ok_or(TensorError::OutOfMemory(len))?;
        for (position, slot) in data.chunks_exact_mut(width).enumerate() {
            slot.copy_from_slice(&element(position).bits().to_le_bytes()[..width]);
        }
        Ok(Tensor::new(self.element, &self.shape, Bytes::new(data))?)
    }

    /// The tensor that `text` lists: every element, or one for all of them. With no text it is
    /// zeros, but an empty text is more likely a failed `$(cat …)`.
    pub fn parse_elements(&self, text: Option<&str>) -> Result<Tensor> {
        let Some(text) = text else { return self.fill(|_| Literal::zero(self.element.part())) };
        let needed = self.byte_len()? / self.element.bytes();
        let mut elements = Vec::new();
        for word in words(text) {
            match self.element.is_complex() {
                true => elements.extend(parse_complex(self.element, word)?),
                false => elements.push(parse_element(self.element, word)?),
            }
        }
        let parts = self.element.bytes() / self.element.part().bytes();
        match elements.len() / parts {
            1 if !text.contains('[') => self.fill(|position| elements[position % parts]),
            given if given != needed => {
                let needed = count(needed, "element");
                Err(Failure::invalid(format!("{self} has {needed}, but the list has {given}")))
            }
            _ => self.check_rows(text).and_then(|()| self.fill(|position| elements[position])),
        }
    }

    /// Refuses `2x3xf32=[1 2][3 4][5 6]`, which means another shape than it says.
    fn check_rows(&self, text: &str) -> Result<()> {
        let innermost = text.split('[').skip(1).filter_map(|rest| rest.split_once(']'));
        let rows: Vec<usize> = innermost.map(|(row, _)| words(row).count()).collect();
        let length = self.shape.last().copied().unwrap_or(1);
        match rows.iter().position(|&row| row != length) {
            Some(n) if rows.len() > 1 && !self.shape.contains(&0) => {
                Err(Failure::invalid(format!(
                    "a row of {self} has {}, but row {n} has {}",
                    count(length, "element"),
                    rows[n]
                )))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for TensorType {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.replace("complex<f32>", "cf64").replace("complex<f64>", "cf128");
        let text = text.replace("index", "i64");
        let mut parts: Vec<&str> = text.split('x').map(str::trim).collect();
        let name = parts.pop().unwrap_or_default();
        // MLIR also spells the signed types `si32`.
        let signless = name.strip_prefix('s').filter(|rest| rest.starts_with('i')).unwrap_or(name);
        let Some(&element) = ElementType::ALL.iter().find(|&&ty| type_name(ty) == signless) else {
            let known: Vec<_> = ElementType::ALL.iter().copied().map(type_name).collect();
            let known = known.join(", ");
            return Err(Failure::invalid(format!(
                "{name:?} is not an element type; use one of {known}"
            )));
        };
        let size = |part: &str| {
            part.parse().map_err(|_| Failure::invalid(format!("{part:?} is not a size")))
        };
        Ok(Self { element, shape: parts.into_iter().map(size).collect::<Result<_>>()? })
    }
}

impl Display for TensorType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.shape.iter().try_for_each(|size| write!(f, "{size}x"))?;
        f.write_str(type_name(self.element))
    }
}

/// IREE's tools name a complex type by the bits of both its parts.
fn type_name(element: ElementType) -> &'static str {
    match element {
        ElementType::ComplexF32 => "cf64",
        ElementType::ComplexF64 => "cf128",
        _ => element.name(),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "[],".contains(c)).filter(|word| !word.is_empty())
}

/// `1.5`, `-2i` or `1.5-2i`, with `j` for `i` if need be; or as IREE's tools print it, the
/// element's bytes in hexadecimal, which is what a word of just that many digits means.
fn parse_complex(ty: ElementType, word: &str) -> Result<[Literal; 2]> {
    let part = ty.part();
    if word.len() == 2 * ty.bytes() && word.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        let (real, imaginary) = word.split_at(word.len() / 2);
        return Ok([real, imaginary].map(|digits| {
            let bytes = u64::from_str_radix(digits, 16).expect("the digits were checked");
            Literal::from_bits(part, bytes.swap_bytes() >> (64 - part.bits()))
        }));
    }
    let (real, imaginary) = match word.strip_suffix(['i', 'j']) {
        None => (word, "0"),
        Some(both) => {
            let mut signs = both.rmatch_indices(['+', '-']).map(|(at, _)| at);
            let between = signs.find(|&at| at > 0 && !both[..at].ends_with(['e', 'E']));
            between.map_or(("0", both), |at| both.split_at(at))
        }
    };
    Ok([parse_element(part, real)?, parse_element(part, imaginary)?])
}

/// A float is rounded to its type. Anything else that the type cannot hold is refused.
fn parse_element(ty: ElementType, word: &str) -> Result<Literal> {
    let malformed = || Failure::invalid(format!("{word:?} is not a value of {ty}"));
    let (lowest, highest) = (Literal::lowest(ty), Literal::highest(ty));
    let (literal, in_range) = if ty.is_float() {
        let value = match ty {
            // Going through f64 would round twice.
            ElementType::F32 => word.parse::<f32>().map(f64::from),
            _ => word.parse::<f64>(),
        };
        let value = value.map_err(|_| malformed())?;
        let literal = Literal::from_f64(ty, value);
        let (rounded, is_number) = (literal.to_f64(), word.contains(|c: char| c.is_ascii_digit()));
        let kept = match is_number {
            true => rounded.is_finite() && (lowest.to_f64()..=highest.to_f64()).contains(&value),
            false => rounded == value || (rounded.is_nan() && value.is_nan()),
        };
        (literal, kept)
    } else {
        let value = match word.to_ascii_lowercase().parse::<bool>() {
            Ok(truth) if ty == ElementType::Bool => truth.into(),
            _ => match word.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).map_err(|_| malformed())?.into(),
                None => word.parse::<i128>().map_err(|_| malformed())?,
            },
        };
        (Literal::from_int(ty, value), (lowest.to_int()..=highest.to_int()).contains(&value))
    };
    in_range
        .then_some(literal)
        .ok_or_else(|| Failure::invalid(format!("{word} is outside the range of {ty}")))
}

/// Shows a tensor in the syntax that reads it back, unless it is abridged.
pub struct Printed<'a> {
    tensor: &'a Tensor,
    abridged: bool,
}

impl<'a> Printed<'a> {
    /// A tensor of more elements than this is long.
    const LONG: usize = 256;
    /// How many entries are kept at each end of an abridged axis.
    const EDGE: usize = 3;

    pub fn whole(tensor: &'a Tensor) -> Self {
        Self { tensor, abridged: false }
    }

    pub fn abridged_if_long(tensor: &'a Tensor) -> Self {
        Self { tensor, abridged: tensor.len() > Self::LONG }
    }

    fn element(&self, f: &mut Formatter<'_>, position: usize) -> fmt::Result {
        let literal = |n| self.tensor.literal(n).map(|x| x.to_string()).unwrap_or_default();
        if !self.tensor.element_type().is_complex() {
            return f.write_str(&literal(position));
        }
        let [real, imaginary] = [2 * position, 2 * position + 1].map(literal);
        write!(f, "{real}{}{imaginary}i", if imaginary.starts_with('-') { "" } else { "+" })
    }

    /// Writes block number `block` of those whose shape is `shape`.
    fn block(&self, f: &mut Formatter<'_>, shape: &[usize], block: usize) -> fmt::Result {
        let Some((&size, inner)) = shape.split_first() else {
            return self.element(f, block);
        };
        let skips = self.abridged && size > 2 * Self::EDGE;
        let gap = if skips { Self::EDGE..size - Self::EDGE } else { size..size };
        let (open, close, between) = if inner.is_empty() { ("", "", " ") } else { ("[", "]", "") };
        for n in (0..gap.start).chain(gap.end..size) {
            if n == gap.end {
                write!(f, "{between}...")?;
            }
            write!(f, "{}{open}", if n > 0 { between } else { "" })?;
            self.block(f, inner, block * size + n)?;
            f.write_str(close)?;
        }
        Ok(())
    }
}

impl Display for Printed<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", TensorType::of(self.tensor))?;
        if self.tensor.is_empty() { Ok(()) } else { self.block(f, self.tensor.shape(), 0) }
    }
}

#[cfg(test)]
pub fn parse(text: &str) -> Result<Tensor> {
    let mut parts = text.split('=');
    parts.next().unwrap().parse::<TensorType>()?.parse_elements(parts.next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_elements() {
        let expected = Tensor::from_slice(&[2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, -6.0]).unwrap();
        for elements in [
            "1 2 3 4 5 -6",
            "[1,2,3][4,5,-6]",
            "[1, 2, 3, 4, 5, -6]",
            "[[1. 2. 3.]\r\n [4. 5. -6.]]",
            "\t+1 2.0 0.3e1 4E0 5\u{a0}-6, ",
        ] {
            assert_eq!(parse(&format!("2x3xf32={elements}")).unwrap(), expected, "{elements}");
        }
    }

    #[test]
    fn splats_zeros_scalars_and_extremes_print_as_they_were_meant() {
        for (text, printed) in [
            ("2x2xf32=7", "2x2xf32=[7.0 7.0][7.0 7.0]"),
            ("3xsi8", "3xi8=0 0 0"),
            ("2xui8=0x10 0xff", "2xui8=16 255"),
            ("2xindex=7", "2xi64=7 7"),
            ("f64=0.1", "f64=0.1"),
            ("2x0xf32=[][]", "2x0xf32="),
            ("3xi1=True false 1", "3xi1=1 0 1"),
            ("2x1x2xi4=-8 7 -1 0", "2x1x2xi4=[[-8 7]][[-1 0]]"),
            ("ui64=18446744073709551615", "ui64=18446744073709551615"),
            ("4xf16=nan -inf 65504 -0", "4xf16=NaN -inf 65504.0 -0.0"),
            ("4xcf64=1+2i -1e-1j 3 1e+1-infi", "4xcf64=1.0+2.0i 0.0-0.1i 3.0+0.0i 10.0-infi"),
            ("2xcomplex<f64>=1-1i", "2xcf128=1.0-1.0i 1.0-1.0i"),
            ("cf64=0000803F000000C0", "cf64=1.0-2.0i"),
            // Just over a tie in f32, and exactly on it once rounded to f64.
            ("f32=16777217.0000000001", "f32=16777218.0"),
        ] {
            let tensor = parse(text).unwrap();
            assert_eq!(Printed::whole(&tensor).to_string(), printed);
            assert_eq!(parse(printed).unwrap(), tensor);
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for (text, message) in [
            ("2x3xf32=1 2", "2x3xf32 has 6 elements, but the list has 2"),
            ("2xf32=", "2xf32 has 2 elements, but the list has 0"),
            ("2xf32=[1]", "2xf32 has 2 elements, but the list has 1"),
            ("f32=1,5", "f32 has 1 element, but the list has 2"),
            ("2x3xf32=[1 2][3 4][5 6]", "a row of 2x3xf32 has 3 elements, but row 0 has 2"),
            ("i32=1.5", "\"1.5\" is not a value of i32"),
            ("i8=128", "128 is outside the range of i8"),
            ("ui8=-1", "-1 is outside the range of ui8"),
            ("i1=2", "2 is outside the range of i1"),
            ("f16=1e5", "1e5 is outside the range of f16"),
            ("f64=1e999", "1e999 is outside the range of f64"),
            ("f4E2M1FN=7", "7 is outside the range of f4E2M1FN"),
            ("f8E4M3FN=inf", "inf is outside the range of f8E4M3FN"),
            ("?x3xf32", "\"?\" is not a size"),
            ("99999999999x99999999999xf32", "99999999999x99999999999xf32 has too many elements"),
        ] {
            assert_eq!(parse(text).unwrap_err().message, message);
        }
    }

    #[test]
    fn a_long_tensor_keeps_the_ends_of_each_axis() {
        let tensor = Tensor::from_slice(&[2, 200], &Vec::from_iter(0..400)).unwrap();
        assert_eq!(
            Printed::abridged_if_long(&tensor).to_string(),
            "2x200xi32=[0 1 2 ... 197 198 199][200 201 202 ... 397 398 399]"
        );
    }
}
