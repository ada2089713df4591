//! Accesses to only some lanes: LLVM's masked intrinsics, and the ways round their costs and faults.

use std::convert::Infallible;

use eyrie_graph::ScalarOp;
use eyrie_kernel::Type;
use eyrie_types::ElementType;

use super::{Active, Layout, Place};
use crate::emit::operand::{Operand, element_suffix, vector_name};
use crate::emit::{I32, Writer};

impl Writer<'_> {
    /// Whether a mask costs next to nothing, on any contiguous load or store.
    pub(super) fn masks_all(&self) -> bool {
        self.machine.has("avx512bw") || self.machine.is_riscv()
    }

    /// Where a mask is slow, branches around it if it holds every lane, as all but a row's last do.
    pub(super) fn unmasked_when_full(
        &mut self,
        place: &Place,
        masks_well: bool,
        access: impl Fn(&mut Self, &Place) -> Vec<Operand>,
    ) -> Vec<Operand> {
        match &place.active {
            Active::First(count)
                if !masks_well && count.literal.is_none() && place.ty.lanes() > 1 =>
            {
                let lanes = self.number(count.ty, place.ty.lanes() as u64);
                let is_full = self.compare(ScalarOp::Le, &lanes, count);
                let full = Place { active: Active::All, ..place.clone() };
                let Ok(results) = self.choose::<Infallible>(&is_full, |w, is_full| {
                    Ok(access(w, if is_full { &full } else { place }))
                });
                results
            }
            _ => access(self, place),
        }
    }

    /// For AVX-512, LLVM 22 folds a truncation into a masked store. If it then finds that just one
    /// lane is stored, it writes that lane at its old width, over the elements that follow.
    pub(super) fn with_hidden_count(&mut self, place: &Place) -> Place {
        let element = place.ty.element();
        let may_truncate =
            self.machine.has("avx512f") && element.is_integer() && element.bits() < 64;
        match &place.active {
            Active::First(count) if may_truncate && count.as_int().is_none_or(|it| it == 1) => {
                let hidden = format_args!(r#"call i64 asm "", "=r,0"({count}) nounwind"#);
                Place { active: Active::First(self.define(count.ty, hidden)), ..place.clone() }
            }
            _ => place.clone(),
        }
    }

    /// The call of the masked load or gather; with a value, of the masked store or scatter.
    pub(super) fn masked(&mut self, place: &Place, stored: Option<&Operand>) -> String {
        let (element, lanes) = (place.ty.element(), place.ty.lanes());
        let (names, suffix, (pointer_type, pointer)) = match self.offsets(place) {
            None => (["load", "store"], "p0".to_owned(), place.view.argument()),
            Some(offsets) => {
                let pointers = self.advance(&place.view, &offsets).text;
                match lanes {
                    1 => (["load", "store"], "p0".to_owned(), ("ptr".to_owned(), pointers)),
                    _ => (
                        ["gather", "scatter"],
                        format!("v{lanes}p0"),
                        (format!("<{lanes} x ptr>"), pointers),
                    ),
                }
            }
        };
        let align = self.assumed_alignment(place);
        // From 22 on, the alignment is the pointer's attribute and not an argument.
        let mut arguments = match self.version {
            22.. => vec![(pointer_type, format!("align {align} {pointer}"))],
            _ => vec![(pointer_type, pointer), self.number(I32, align).argument()],
        };
        let mask = self.mask(&place.active, lanes);
        arguments.push(self.vector_argument(&mask));

        let name = names[usize::from(stored.is_some())];
        let name = format!("masked.{name}.v{lanes}{}.{suffix}", element_suffix(element));
        let vector = vector_name(element, lanes);
        match stored {
            Some(value) => {
                arguments.insert(0, self.vector_argument(value));
                self.call("void", &name, &arguments)
            }
            None => {
                arguments.push((vector.clone(), "zeroinitializer".to_owned()));
                self.call(&vector, &name, &arguments)
            }
        }
    }

    /// Each lane's distance from the view, in a signed type, unless the lanes are contiguous.
    fn offsets(&mut self, place: &Place) -> Option<Operand> {
        match &place.layout {
            Layout::Contiguous => None,
            Layout::Indexed(offsets) if offsets.element().is_signed() => Some(offsets.clone()),
            Layout::Indexed(offsets) => Some(self.cast(offsets, ElementType::I64)),
            Layout::Strided(stride) => {
                let strides = self.splat(stride, place.ty.lanes());
                Some(self.binary("mul", &strides, &Operand::iota(strides.ty)))
            }
        }
    }

    fn mask(&mut self, active: &Active, lanes: usize) -> Operand {
        match active {
            Active::All => self.number(Type::Data(ElementType::Bool, lanes), 1),
            Active::Where(mask) => mask.clone(),
            // Lanes are counted from the end. Were they compared with a count of 0, LLVM 22 would
            // take their numbers for the mask, and on AVX2 read every lane whose number is not 0.
            Active::First(count) => {
                let shortfall = self.shortfall(count, lanes);
                let shortfall = self.cast(&shortfall, ElementType::I32);
                let limits = self.splat(&shortfall, lanes);
                let numbers = self.binary(
                    "sub",
                    &Operand::iota(limits.ty),
                    &self.number(limits.ty, lanes as u64),
                );
                self.compare(ScalarOp::Lt, &numbers, &limits)
            }
        }
    }

    /// `count - lanes`, kept in `-lanes..=0`.
    pub(super) fn shortfall(&mut self, count: &Operand, lanes: usize) -> Operand {
        if let Some(count) = count.as_int() {
            return self.number(Type::INDEX, count.clamp(0, lanes as i128) - lanes as i128);
        }
        // Without a conditional move, which LLVM cannot hoist out of a loop.
        let (sign, lanes) = (self.number(count.ty, 63), self.number(count.ty, lanes as u64));
        let negative_part = |w: &mut Self, x: &Operand| {
            let is_negative = w.binary("ashr", x, &sign);
            w.binary("and", x, &is_negative)
        };
        let below = negative_part(self, count);
        let count = self.binary("xor", count, &below);
        let excess = self.binary("sub", &count, &lanes);
        negative_part(self, &excess)
    }

    /// The masked intrinsics take only vectors, even of one lane.
    fn vector_argument(&mut self, x: &Operand) -> (String, String) {
        let name = vector_name(x.element(), x.lanes());
        let text = match x.lanes() {
            1 => self.define(x.ty, format_args!("insertelement {name} poison, {x}, i32 0")).text,
            _ => x.text.clone(),
        };
        (name, text)
    }
}
