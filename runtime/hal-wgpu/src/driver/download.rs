//! Brings bytes to the host, through a buffer that it can map.

use std::sync::mpsc;

use eyrie_hal::{Error, Result};
use wgpu::BufferUsages;

use super::gpu::{Gpu, PIECE_BYTES, lock};

/// The bytes at any offset of a buffer, and where they go.
pub struct Piece<'a> {
    pub source: &'a wgpu::Buffer,
    pub offset: usize,
    pub target: &'a mut [u8],
}

impl Piece<'_> {
    /// The bytes of the whole words that it lies in.
    fn staged_len(&self) -> usize {
        (self.offset % 4 + self.target.len()).next_multiple_of(4)
    }
}

/// Reads the start of a buffer, once all that has been submitted is done.
pub fn one(gpu: &Gpu, source: &wgpu::Buffer, target: &mut [u8]) -> Result<()> {
    together(gpu, &mut [Piece { source, offset: 0, target }])
}

/// Waits for all that has been submitted, and reads the pieces in as few round trips as may be.
pub fn all(gpu: &Gpu, mut pieces: &mut [Piece]) -> Result<()> {
    if pieces.is_empty() {
        return gpu.wait();
    }
    while !pieces.is_empty() {
        let mut bytes = 0;
        let fitting = pieces.iter().take_while(|piece| {
            bytes += piece.staged_len();
            bytes <= PIECE_BYTES && bytes as u64 <= gpu.limits.max_buffer_size
        });
        let count = fitting.count().max(1);
        together(gpu, pieces.split_off_mut(..count).expect("there are so many"))?;
    }
    Ok(())
}

fn together(gpu: &Gpu, pieces: &mut [Piece]) -> Result<()> {
    let len: usize = pieces.iter().map(Piece::staged_len).sum();
    let idle = lock(&gpu.downloads).pop().filter(|buffer| buffer.size() >= len as u64);
    let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
    let staging = idle.map_or_else(|| gpu.buffer(len, usage), Ok)?;
    gpu.submit(|encoder| {
        let mut position = 0;
        for piece in &*pieces {
            let (start, len) = ((piece.offset / 4 * 4) as u64, piece.staged_len() as u64);
            encoder.copy_buffer_to_buffer(piece.source, start, &staging, position, len);
            position += len;
        }
    })?;

    // Another thread's wait may be the one that calls back.
    let (sender, mapped) = mpsc::channel();
    let report = move |outcome| drop(sender.send(outcome));
    gpu.attempt(|| staging.map_async(wgpu::MapMode::Read, ..len as u64, report))?;
    gpu.wait()?;
    let lost = || Error::DeviceLost("its memory cannot be read".to_owned());
    mapped.recv().map_err(|_| lost())?.map_err(|_| lost())?;
    let (bytes, mut position) = (staging.get_mapped_range(..len as u64).map_err(|_| lost())?, 0);
    for piece in pieces {
        piece.target.copy_from_slice(&bytes[position + piece.offset % 4..][..piece.target.len()]);
        position += piece.staged_len();
    }
    drop(bytes);
    staging.unmap();
    lock(&gpu.downloads).push(staging);
    Ok(())
}
