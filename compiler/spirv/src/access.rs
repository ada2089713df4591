//! Loads and stores of elements, as those of the words that they lie in.

use eyrie_kernel::gpu::ROW_BYTES;
use eyrie_kernel::{Access, Lanes, Mask, Value};
use eyrie_types::ElementType;

use crate::integer::{own_words, wrap};
use crate::lower::Lowering;
use crate::memory::{Memory, ROW_WORDS, Unit};
use crate::scalar::{Scalar, Type, register};

/// An access, lane by lane.
struct Place<'a> {
    memory: Memory<'a>,
    element: ElementType,
    /// Each lane's position in the memory, in elements.
    offsets: Vec<Scalar<'a>>,
    /// Whether each lane takes part, unless all do.
    mask: Option<Vec<Scalar<'a>>>,
    /// How many words are moved at once, if the lanes are whole, aligned runs of that many.
    run: Option<usize>,
}

impl<'a> Lowering<'a> {
    pub fn load(&self, access: &Access, result: Value) -> Vec<Scalar<'a>> {
        let place = self.place(access, result);
        let lanes = place.offsets.len();
        let loaded = match place.run {
            Some(words) => {
                let step = place.lanes_in(words);
                (0..lanes).step_by(step).flat_map(|first| place.load_run(first, words)).collect()
            }
            None => Vec::from_iter((0..lanes).map(|lane| place.load_lane(lane))),
        };
        let Some(mask) = place.mask else { return loaded };
        let zero = self.shader.literal(register(place.element), 0);
        loaded.into_iter().zip(mask).map(|(x, is_active)| zero.unless(is_active, x)).collect()
    }

    pub fn store(&self, access: &Access, value: Value) {
        let (place, lanes) = (self.place(access, value), &self.values[&value]);
        let each_lane = || {
            for (lane, &x) in lanes.iter().enumerate() {
                let is_active = place.mask.as_ref().map(|mask| mask[lane]);
                self.shader.when(is_active, || place.store_lane(lane, x));
            }
        };
        let Some(words) = place.run else { return each_lane() };
        let is_whole = place.mask.iter().flatten().copied().reduce(|all, one| all & one);
        self.shader.when(is_whole, || {
            let step = place.lanes_in(words);
            lanes.chunks(step).enumerate().for_each(|(n, run)| place.store_run(n * step, run));
        });
        if let Some(is_whole) = is_whole {
            self.shader.when(Some(!is_whole), each_lane);
        }
    }

    fn place(&self, access: &Access, value: Value) -> Place<'a> {
        let memory = self.interface.memories[&self.survey.roots[&access.view]];
        let (ty, start) = (self.kernel.types[value], self.scalar(access.view));
        let lanes = 0..ty.lanes() as i64;
        let offsets = lanes.clone().map(|lane| match access.lanes {
            Lanes::Indexed(by) => start + self.values[&by][lane as usize].convert(Type::U32),
            _ if lane == 0 => start,
            Lanes::Contiguous => start + lane,
            Lanes::Strided(stride) => start + self.scalar(stride).bitcast(Type::U32) * lane,
        });
        let mask = match access.mask {
            Mask::All => None,
            Mask::First(count) => Some(lanes.map(|lane| self.scalar(count).gt(lane)).collect()),
            Mask::Where(mask) => Some(self.values[&mask].clone()),
        };
        let moves = |bytes| self.survey.moves_whole(access, value, bytes);
        let run = match memory.unit == Unit::Row && moves(ROW_BYTES) {
            true => Some(ROW_WORDS),
            false => (ty.element().bytes() < 4 && moves(4)).then_some(1),
        };
        Place { memory, element: ty.element(), offsets: offsets.collect(), mask, run }
    }
}

impl<'a> Place<'a> {
    fn lanes_in(&self, words: usize) -> usize {
        4 * words / self.element.bytes()
    }

    /// The word in which the element at `offset` starts.
    fn word(&self, offset: Scalar<'a>) -> Scalar<'a> {
        match self.element.bytes() {
            8 => offset << 1,
            bytes => offset >> i64::from(2 - bytes.ilog2()),
        }
    }

    /// How many bits into its word a narrow element is.
    fn shift(&self, offset: Scalar<'a>) -> Scalar<'a> {
        (offset * i64::from(self.element.bits())) & 31
    }

    /// Where so many lanes are read. If none takes part, that is the start of the memory, which
    /// always exists, so a load needs no branch.
    fn source(&self, first: usize, lanes: usize) -> Scalar<'a> {
        let mask = self.mask.iter().flat_map(|mask| &mask[first..][..lanes]);
        let (any, offset) = (mask.copied().reduce(|any, one| any | one), self.offsets[first]);
        any.map_or(offset, |any| offset.unless(!any, 0))
    }

    fn load_lane(&self, lane: usize) -> Scalar<'a> {
        let offset = self.source(lane, 1);
        let word = self.word(offset);
        let low = self.memory.load(word);
        match self.element.bytes() {
            8 => Scalar::from_words(&[low, self.memory.load(word + 1)], register(self.element)),
            4 => low.bitcast(register(self.element)),
            _ => wrap(low >> self.shift(offset), self.element),
        }
    }

    fn load_run(&self, first: usize, words: usize) -> Vec<Scalar<'a>> {
        let (element, word) = (self.element, self.word(self.source(first, self.lanes_in(words))));
        let words =
            if words == 1 { vec![self.memory.load(word)] } else { self.memory.load_row(word) };
        if element.bytes() >= 4 {
            let lanes = words.chunks(element.bytes() / 4);
            return lanes.map(|words| Scalar::from_words(words, register(element))).collect();
        }
        let shifts = (0..32i64).step_by(element.bits() as usize);
        let lanes = words.into_iter().flat_map(|word| shifts.clone().map(move |by| word >> by));
        lanes.map(|bits| wrap(bits, element)).collect()
    }

    fn store_lane(&self, lane: usize, x: Scalar<'a>) {
        let (offset, words) = (self.offsets[lane], own_words(x, self.element));
        let word = self.word(offset);
        if self.element.bytes() < 4 {
            let (ones, shift) = (word.number((1 << self.element.bits()) - 1), self.shift(offset));
            return self.memory.replace(word, ones << shift, words[0] << shift);
        }
        self.memory.store(word, words[0]);
        words.get(1).into_iter().for_each(|&high| self.memory.store(word + 1, high));
    }

    fn store_run(&self, first: usize, lanes: &[Scalar<'a>]) {
        let parts = Vec::from_iter(lanes.iter().flat_map(|&x| own_words(x, self.element)));
        let pack = |parts: &[Scalar<'a>]| {
            let bits = i64::from(self.element.bits());
            parts[1..].iter().zip(1i64..).fold(parts[0], |word, (&x, n)| word | (x << (n * bits)))
        };
        let words = Vec::from_iter(parts.chunks(self.lanes_in(1).max(1)).map(pack));
        match words[..] {
            [word] => self.memory.store(self.word(self.offsets[first]), word),
            _ => self.memory.store_row(self.word(self.offsets[first]), &words),
        }
    }
}
