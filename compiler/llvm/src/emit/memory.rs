//! Loads and stores: contiguous, strided or indexed, with or without a [mask](masks).

mod masks;

use eyrie_kernel::{Access, Lanes, Mask, Type};
use eyrie_types::ElementType;

use super::operand::{Operand, type_name, vector_name};
use super::vector::poison;
use super::{I32, Writer};

/// An [`Access`], with what is known of its operands taken into account.
#[derive(Clone)]
struct Place {
    view: Operand,
    ty: Type,
    layout: Layout,
    active: Active,
}

#[derive(Clone)]
enum Layout {
    Contiguous,
    Strided(Operand),
    Indexed(Operand),
}

#[derive(Clone)]
enum Active {
    All,
    First(Operand),
    Where(Operand),
}

impl Writer<'_> {
    /// Not `inbounds`: a view may leave its buffer.
    pub(super) fn advance(&mut self, view: &Operand, elements: &Operand) -> Operand {
        let element = type_name(Type::Data(view.element(), 1));
        self.define(view.ty, format_args!("getelementptr {element}, {view}, {elements}"))
    }

    pub(super) fn prefetch(&mut self, view: &Operand) {
        let [read, second_level, data] = [0, 2, 1].map(|flag| self.number(I32, flag).argument());
        let call = self.call("void", "prefetch.p0", &[view.argument(), read, second_level, data]);
        self.line(call);
    }

    pub(super) fn load(&mut self, access: &Access, ty: Type) -> Operand {
        let place = self.place(access, ty);
        let is_near = match &place.layout {
            Layout::Contiguous => true,
            Layout::Strided(stride) => stride.as_int() == Some(2),
            Layout::Indexed(_) => false,
        };
        let masks_words = self.machine.is_x86() || self.machine.is_gpu();
        let masks_well = is_near && (masks_words && ty.element().bits() >= 32 || self.masks_all());
        self.unmasked_when_full(&place, masks_well, |w, place| vec![w.read(place)]).remove(0)
    }

    pub(super) fn store(&mut self, access: &Access, value: &Operand) {
        let place = self.place(access, value.ty);
        // AVX2's masked store takes tens of cycles on AMD's processors.
        let masks_well = matches!(place.layout, Layout::Contiguous) && self.masks_all();
        self.unmasked_when_full(&place, masks_well, |w, place| {
            w.write(place, value);
            Vec::new()
        });
    }

    /// What an access may assume of its address. RISC-V would otherwise move a byte at a time.
    fn assumed_alignment(&self, place: &Place) -> u32 {
        if self.machine.is_riscv() { place.ty.element().bytes() as u32 } else { 1 }
    }

    fn place(&self, access: &Access, ty: Type) -> Place {
        let layout = match access.lanes {
            Lanes::Strided(stride) if ty.lanes() > 1 && self.get(stride).as_int() != Some(1) => {
                Layout::Strided(self.get(stride))
            }
            Lanes::Indexed(offsets) => Layout::Indexed(self.get(offsets)),
            _ => Layout::Contiguous,
        };
        let is_at_least =
            |value, least| self.get(value).as_int().is_some_and(|known| known >= least);
        let active = match access.mask {
            Mask::First(count) if !is_at_least(count, ty.lanes() as i128) => {
                Active::First(self.get(count))
            }
            Mask::Where(mask) if !is_at_least(mask, 1) => Active::Where(self.get(mask)),
            _ => Active::All,
        };
        Place { view: self.get(access.view), ty, layout, active }
    }

    fn read(&mut self, place: &Place) -> Operand {
        let (Place { view, ty, .. }, align) = (place, self.assumed_alignment(place));
        match (&place.layout, &place.active) {
            (Layout::Contiguous, Active::All) => {
                self.define(*ty, format_args!("load {}, {view}, align {align}", type_name(*ty)))
            }
            (Layout::Strided(stride), Active::All | Active::First(_))
                if stride.as_int() == Some(2) =>
            {
                self.read_every_other(place)
            }
            (Layout::Strided(_) | Layout::Indexed(_), Active::All) if ty.lanes() == 1 => {
                let lane = self.lane(place, 0);
                self.read(&lane)
            }
            (Layout::Strided(_), Active::All) => {
                (0..ty.lanes()).fold(poison(*ty), |vector, index| {
                    let lane = self.lane(place, index);
                    let scalar = self.read(&lane);
                    self.insert(&vector, &scalar, index)
                })
            }
            _ => {
                let call = self.masked(place, None);
                let vector = self.define(*ty, call);
                match ty.lanes() {
                    1 => {
                        let name = vector_name(ty.element(), 1);
                        self.define(
                            *ty,
                            format_args!("extractelement {name} {}, i32 0", vector.text),
                        )
                    }
                    _ => vector,
                }
            }
        }
    }

    fn write(&mut self, place: &Place, value: &Operand) {
        match (&place.layout, &place.active) {
            (Layout::Contiguous, Active::All) => {
                let align = self.assumed_alignment(place);
                self.line(format_args!("store {value}, {}, align {align}", place.view));
            }
            (_, Active::All) => {
                for index in 0..value.lanes() {
                    let (lane, scalar) = (self.lane(place, index), self.extract(value, index));
                    self.write(&lane, &scalar);
                }
            }
            _ => {
                let place = self.with_hidden_count(place);
                let call = self.masked(&place, Some(value));
                self.line(call);
            }
        }
    }

    /// Two loads that share an element, so that the second ends at the last lane, and a shuffle.
    fn read_every_other(&mut self, place: &Place) -> Operand {
        let lanes = place.ty.lanes();
        let [low, high] = [0, lanes as u64 - 1].map(|start| {
            let active = match &place.active {
                Active::First(count) => {
                    // Twice the count, less the elements before this load and the last one's neighbour.
                    let (shortfall, full) =
                        (self.shortfall(count, lanes), 2 * lanes as u64 - start - 1);
                    Active::First(match shortfall.as_int() {
                        Some(known) => self.number(count.ty, 2 * known + i128::from(full)),
                        None => {
                            let twice = self.binary("add", &shortfall, &shortfall);
                            self.binary("add", &twice, &self.number(count.ty, full))
                        }
                    })
                }
                active => active.clone(),
            };
            let view = self.advance(&place.view, &self.number(Type::INDEX, start));
            self.read(&Place { view, ty: place.ty, layout: Layout::Contiguous, active })
        });
        let picks = (0..lanes).map(|lane| 2 * lane + usize::from(2 * lane >= lanes));
        self.shuffle(&low, &high, &Vec::from_iter(picks))
    }

    /// The memory of one lane.
    fn lane(&mut self, place: &Place, index: usize) -> Place {
        let number = self.number(Type::INDEX, index as u64);
        let offset = match &place.layout {
            Layout::Contiguous => number,
            Layout::Strided(stride) => self.binary("mul", stride, &number),
            Layout::Indexed(offsets) => {
                let offset = self.extract(offsets, index);
                self.cast(&offset, ElementType::I64)
            }
        };
        let (view, ty) = (self.advance(&place.view, &offset), Type::Data(place.ty.element(), 1));
        Place { view, ty, layout: Layout::Contiguous, active: Active::All }
    }
}
