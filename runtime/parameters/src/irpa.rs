//! IREE's parameter archives: a chain of headers, each with a table of untyped entries.

use eyrie_types::Bytes;

use crate::cursor::{Cursor, data};
use crate::{Entry, Index, Result, insert};

const ENTRY_ALIGNMENT: u64 = 16;
/// The fields that every entry has.
const ENTRY_HEADER_BYTES: u64 = 60;
const PATTERN_BYTES: u64 = 16;
/// The types of entries.
const ERASED: u64 = 0;
const SPLAT: u64 = 1;
const DATA: u64 = 2;
const EXTERNAL: u64 = 3;

/// Where the parts of one archive start in the file.
struct Segments {
    names: u64,
    storage: u64,
}

pub fn read(file: &Bytes) -> Result<Index> {
    let (mut index, mut base) = (Index::new(), 0);
    // Entries and names that shared their bytes could take quadratic time and memory.
    let mut unclaimed = file.len() as u64;
    let mut claim = |bytes: u64| -> Result<()> {
        unclaimed = unclaimed.checked_sub(bytes).ok_or("its entries or their names overlap")?;
        Ok(())
    };
    loop {
        let mut header = Cursor::new(file, base);
        if header.take(4)? != b"IRPA" {
            return Err(format!("there is no header at byte {base}, where the last one points"));
        }
        let (major, minor) = (header.number(2)?, header.number(2)?);
        if major != 0 {
            return Err(format!("it is of version {major}.{minor}, and version 0 is supported"));
        }
        let [_size, next, _flags, count] = numbers(&mut header)?;
        let [table, _, names, _, storage, _] =
            numbers(&mut header)?.map(|n| n.saturating_add(base));
        let mut position = table;
        for _ in 0..count {
            let mut fields = Cursor::new(file, position);
            let (size, kind) = (fields.number(8)?, fields.number(4)?);
            if size < ENTRY_HEADER_BYTES {
                return Err(format!("the entry at byte {position} claims to have {size} bytes"));
            }
            if kind != ERASED {
                let (name, entry) = entry(file, kind, fields, Segments { names, storage })?;
                claim(name.len() as u64)?;
                insert(&mut index, &String::from_utf8_lossy(name), entry)?;
            }
            claim(ENTRY_HEADER_BYTES)?;
            let padded = size.checked_next_multiple_of(ENTRY_ALIGNMENT).unwrap_or(u64::MAX);
            position = position.saturating_add(padded);
        }
        if next == 0 {
            return Ok(index);
        }
        base = base.saturating_add(next);
    }
}

fn entry<'a>(
    file: &'a Bytes,
    kind: u64,
    mut fields: Cursor,
    at: Segments,
) -> Result<(&'a [u8], Entry)> {
    let [_flags, name, name_len, _metadata, _metadata_len, _alignment] = numbers(&mut fields)?;
    let spelling = Cursor::new(file, at.names.saturating_add(name)).take(name_len)?;
    let name = String::from_utf8_lossy(spelling);
    let entry = match kind {
        SPLAT => {
            let (len, pattern) = (fields.number(8)?, fields.take(PATTERN_BYTES)?);
            let period = fields.number(1)?;
            if !period.is_power_of_two() || period > PATTERN_BYTES || len % period != 0 {
                return Err(format!("{name:?} cannot be {len} bytes of a pattern of {period}"));
            }
            Entry::Splat { pattern: pattern[..period as usize].to_vec(), len }
        }
        DATA => {
            let [offset, len] = numbers(&mut fields)?;
            Entry::Raw(data(file, at.storage.saturating_add(offset), len, &name)?)
        }
        EXTERNAL => Entry::Unreadable("a reference to another file, which is not followed".into()),
        _ => Entry::Unreadable(format!("an entry of the unknown type {kind}")),
    };
    Ok((spelling, entry))
}

fn numbers<const N: usize>(cursor: &mut Cursor) -> Result<[u64; N]> {
    let mut numbers = [0; N];
    numbers.iter_mut().try_for_each(|slot| cursor.number(8).map(|number| *slot = number))?;
    Ok(numbers)
}
