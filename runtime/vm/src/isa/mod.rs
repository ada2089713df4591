//! The instruction set. [`table`] defines it; the rest says how a table entry is laid out in words.
//!
//! An instruction is its opcode, then each of its [`Field`]s in the order that the text shows
//! them. The builder, the assembler, the disassembler and the verifier know no more than that.

mod decode;
mod define;
mod encode;
mod extension;
mod register;
mod table;

pub(crate) use decode::{Edge, Instruction, Operand, Words, instructions};
pub(crate) use encode::Encoder;
pub use encode::Label;
pub use extension::Extensions;
pub(crate) use register::{Class, Register, RegisterCounts, Scalar};
pub use table::Opcode;
pub(crate) use table::compute;

use crate::Type;

/// One operand of an instruction. A list is its length, then its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// A register that is written.
    Out(Type),
    /// A list of registers that receive a call's results.
    Outs,
    /// A register that is read. A reference is only borrowed.
    In(Type),
    /// A reference that is kept: copied from `%r`, moved from `%R`.
    Take,
    /// A list of registers of any type; references may be moved.
    Args,
    /// A list of registers of one type; references may be moved.
    Cases(Type),
    /// A constant, in one word or two.
    Imm(Type),
    /// A number's byte offset among the globals, or a reference's index.
    Global(Type),
    /// An index into the module's constants.
    Rodata,
    /// An index into the module's types, of a reference type.
    RefType,
    /// An index into the module's types, of a list type.
    ListType,
    /// An index into the function's strings.
    Text,
    /// A [`Target`].
    Callee,
    /// A [`Target`] that is an import.
    Import,
    /// A list of how many times each of the callee's parameters occurs.
    Segments,
    /// An instruction's offset in the function.
    Block,
    /// A block, and a list of (source, destination) registers to copy in order on the way.
    Edge,
    /// A list of edges.
    Edges,
}

/// A row of the table.
pub(crate) struct Format {
    /// The mnemonic, without `vm.`.
    pub name: &'static str,
    /// The text after the mnemonic, with `$` for each field. A first field that is written comes
    /// before the mnemonic instead, as `%i0 = vm.…`.
    #[cfg_attr(not(feature = "text"), expect(dead_code))]
    pub syntax: &'static str,
    pub fields: &'static [Field],
}

impl Format {
    /// The extensions that the instruction belongs to: those of the types that it handles.
    pub const fn extensions(&self) -> Extensions {
        let (mut all, mut n) = (Extensions::NONE, 0);
        while n < self.fields.len() {
            if let Field::Out(ty) | Field::In(ty) = self.fields[n] {
                all = all.union(Extensions::of(ty));
            }
            n += 1;
        }
        all
    }
}

impl Opcode {
    /// The mnemonic, without `vm.`.
    pub fn name(self) -> &'static str {
        self.format().name
    }

    /// Whether control never reaches the next instruction.
    pub(crate) fn is_terminator(self) -> bool {
        matches!(self, Self::Return | Self::Fail)
            || self.format().fields.iter().any(|field| matches!(field, Field::Block | Field::Edge))
    }
}

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Function(usize),
    Import(usize),
}

impl Target {
    #[inline]
    pub fn from_word(word: u32) -> Self {
        let index = (word >> 1) as usize;
        if word & 1 == 0 { Self::Function(index) } else { Self::Import(index) }
    }

    pub fn word(self) -> u32 {
        match self {
            Self::Function(index) => (index as u32) << 1,
            Self::Import(index) => (index as u32) << 1 | 1,
        }
    }
}

#[test]
fn opcodes_keep_their_numbers_and_operands() {
    let row = |&op: &Opcode| format!("{} {} {:?}\n", op as u32, op.name(), op.format().fields);
    insta::with_settings!({
        snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/../../compatibility"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("opcodes", String::from_iter(Opcode::ALL.iter().map(row))) });
}
