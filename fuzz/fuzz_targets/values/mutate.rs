//! Mutations that keep a `.npy` header's length right, and an archive's checksum.

use std::io::Write;

use eyrie_fuzz::{mutate_bytes, text, wire};
use eyrie_types::npy::MAGIC;
use fastrand::Rng;
use rawzip::ZipArchiveWriter;

pub fn mutate(input: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    match (split(input), random.u8(..16)) {
        (Some(_), 0) => archive(input, random),
        (Some((header, data)), _) => {
            let header = text::mutate(header, split(donor).map_or(header, |it| it.0), random)?;
            let length = u16::try_from(header.len()).ok()?.to_le_bytes();
            Some([MAGIC, &[1, 0], &length, &header, data].concat())
        }
        (None, _) if input.starts_with(b"PK") => Some(mutate_bytes(input)),
        (None, _) if input.starts_with(b"-") => text::mutate(input, donor, random),
        (None, _) => wire::mutate(input, donor, random),
    }
}

/// The header and the data of an array of version 1.
fn split(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = file.strip_prefix(MAGIC)?.strip_prefix(&[1, 0])?.split_first_chunk()?;
    rest.split_at_checked(u16::from_le_bytes(*length).into())
}

fn archive(array: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for _ in 0..random.u8(..3) {
        let name = random.choice(["a.npy", "b.npy", "arr_0.npy", "arr_1.npy"])?;
        let (mut member, config) = archive.new_file(name).start().ok()?;
        let mut writer = config.wrap(&mut member);
        writer.write_all(array).ok()?;
        let (_, descriptor) = writer.finish().ok()?;
        member.finish(descriptor).ok()?;
    }
    archive.finish().ok()
}
