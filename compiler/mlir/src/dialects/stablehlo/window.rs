//! Padded and dilated axes, and the windows that slide along them.

use super::axes::numbers;
use crate::prelude::*;

/// How an axis is spread out. A negative amount cuts elements off.
#[derive(Clone)]
pub struct Padding {
    pub low: Size,
    pub high: Size,
    /// The distance between neighbours.
    pub dilation: Size,
}

/// How a window moves along one axis.
pub struct Slide {
    pub padding: Padding,
    pub taps: Size,
    pub stride: Size,
    /// The distance between taps.
    pub dilation: Size,
    /// How many positions the window takes.
    pub count: Size,
}

/// A window as operations state it, with a number for each axis; for `padding`, two.
pub struct Window {
    pub taps: Vec<Size>,
    pub strides: Vec<Size>,
    pub base_dilations: Vec<Size>,
    pub dilations: Vec<Size>,
    pub padding: Vec<Size>,
}

impl Padding {
    pub fn length(&self, size: &Size) -> Size {
        &self.low + span(size, &self.dilation) + &self.high
    }

    /// The index of the element at a padded `position`, and what is negative if that is in a gap.
    pub fn source(&self, position: &Size) -> (Size, Size) {
        let (index, between) = (position - &self.low).div_mod(&self.dilation);
        (index, -between)
    }
}

fn span(count: &Size, dilation: &Size) -> Size {
    ((count - 1) * dilation + 1).at_least(0)
}

/// The element at `position` of `tensor`, once that is padded with `fill`.
pub fn load_padded(
    e: &mut BodyBuilder,
    tensor: Value,
    paddings: &[Padding],
    position: &[Size],
    fill: Scalar,
) -> Scalar {
    let sources = paddings.iter().zip(position).map(|(padding, at)| padding.source(at));
    let (index, conditions): (Vec<_>, Vec<_>) = sources.unzip();
    load_within(e, tensor, &index, conditions, fill)
}

/// The element at `index` if that is in bounds and none of `conditions` is negative, else `fill`.
pub fn load_within(
    e: &mut BodyBuilder,
    tensor: Value,
    index: &[Size],
    mut conditions: Vec<Size>,
    fill: Scalar,
) -> Scalar {
    let bounds = index.iter().zip(&e.values()[tensor].shape);
    conditions.extend(bounds.flat_map(|(index, size)| [index.clone(), size - 1 - index]));
    e.load_if(tensor, index, conditions, fill)
}

impl Slide {
    /// Where a tap of the window lies on the padded axis.
    pub fn reach(&self, position: &Size, tap: &Size) -> Size {
        position * &self.stride + tap * &self.dilation
    }

    /// Whether each element is a window of its own.
    pub fn is_idle(&self) -> bool {
        self.taps == 1 && self.is_dense() && self.padding.low == 0 && self.padding.high == 0
    }

    /// Whether nothing is skipped, and nothing is put between elements.
    pub fn is_dense(&self) -> bool {
        self.stride == 1 && self.dilation == 1 && self.padding.dilation == 1
    }
}

impl Window {
    /// From the attributes, of which `dilations` names the operand's and then the window's.
    pub fn of(n: &Node, taps: Vec<Size>, dilations: [&str; 2]) -> Result<Window> {
        let rank = taps.len();
        Ok(Window {
            taps,
            strides: numbers(n, "window_strides", rank, Some(1))?,
            base_dilations: numbers(n, dilations[0], rank, Some(1))?,
            dilations: numbers(n, dilations[1], rank, Some(1))?,
            padding: numbers(n, "padding", 2 * rank, Some(0))?,
        })
    }

    /// That of `reduce_window` or of `select_and_scatter`.
    pub fn of_pool(n: &Node, rank: usize) -> Result<Window> {
        let taps = numbers(n, "window_dimensions", rank, None)?;
        Window::of(n, taps, ["base_dilations", "window_dilations"])
    }

    /// How it moves along axes of `sizes`.
    pub fn slides(&self, b: &mut Builder, sizes: &[Size]) -> Result<Vec<Slide>> {
        for step in self.strides.iter().chain(&self.base_dilations).chain(&self.dilations) {
            b.check(&Size::ONE, Relation::AtMost, step, "strides and dilations must be positive")?;
        }
        let slide = |(axis, size): (usize, &Size)| {
            let [stride, base, dilation] =
                [&self.strides, &self.base_dilations, &self.dilations].map(|x| x[axis].at_least(1));
            let [low, high] = [0, 1].map(|end| self.padding[2 * axis + end].clone());
            let (padding, taps) = (Padding { low, high, dilation: base }, self.taps[axis].clone());
            b.check_extent(&taps)?;
            let room = padding.length(size) - span(&taps, &dilation);
            let count = b.resolve(&(room.floor_div(&stride) + 1).at_least(0));
            b.check_extent(&count)?;
            Ok(Slide { padding, taps, stride, dilation, count })
        };
        sizes.iter().enumerate().map(slide).collect()
    }
}

/// How many positions a window takes on each axis.
pub fn counts(slides: &[Slide]) -> Vec<Size> {
    slides.iter().map(|slide| slide.count.clone()).collect()
}

/// The element at `taps` of the window at `index`.
pub fn load_tap(
    e: &mut BodyBuilder,
    tensor: Value,
    slides: &[Slide],
    [index, taps]: [&[Size]; 2],
    fill: Scalar,
) -> Scalar {
    let axes = slides.iter().zip(index).zip(taps);
    let (paddings, position): (Vec<_>, Vec<_>) =
        axes.map(|((slide, at), tap)| (slide.padding.clone(), slide.reach(at, tap))).unzip();
    load_padded(e, tensor, &paddings, &position, fill)
}
