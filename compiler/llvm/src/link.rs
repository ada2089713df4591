//! Links objects into an image that runs at any address and imports nothing.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, SectionKind,
};

use crate::emit::FUNCTION;
use crate::relocate::{Reference, relocate};

/// Adds an object's code and constants to `image`, and returns where its function starts.
pub fn append(image: &mut Vec<u8>, object: &[u8]) -> Result<usize, String> {
    let unreadable = |error: object::Error| format!("LLVM's object is unreadable: {error}");
    let file = ElfFile64::<LittleEndian>::parse(object).map_err(unreadable)?;

    // An instruction that traps.
    let padding = if file.architecture() == Architecture::X86_64 { 0xCC } else { 0 };
    let mut starts = HashMap::new();
    for section in file.sections() {
        if matches!(section.kind(), SectionKind::Text | SectionKind::ReadOnlyData) {
            image.resize(image.len().next_multiple_of(section.align().max(1) as usize), padding);
            starts.insert(section.index(), image.len());
            image.extend_from_slice(section.data().map_err(unreadable)?);
        }
    }
    let address = |index| {
        let symbol = file.symbol_by_index(index).map_err(unreadable)?;
        match symbol.section_index().and_then(|section| starts.get(&section)) {
            Some(start) => Ok(start + symbol.address() as usize),
            None => Err(format!("the code needs `{}`", symbol.name().map_err(unreadable)?)),
        }
    };

    let mut references = Vec::new();
    for section in file.sections() {
        let Some(start) = starts.get(&section.index()) else { continue };
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type: kind }) =
                (relocation.target(), relocation.flags())
            else {
                return Err(format!("the code is not position-independent: {relocation:?}"));
            };
            let target = address(symbol)? as i64 + relocation.addend();
            references.push(Reference { kind, place: start + offset as usize, target });
        }
    }
    relocate(image, file.architecture(), &references)?;
    address(file.symbol_by_name(FUNCTION).ok_or("LLVM's object has no function")?.index())
}
