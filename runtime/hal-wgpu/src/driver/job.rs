//! Work that wgpu can do as it stands.

use super::kernels::Pipeline;

/// Part of a buffer.
#[derive(Clone)]
pub struct Window {
    pub buffer: wgpu::Buffer,
    pub start: u64,
    pub len: u64,
}

/// Each job sees what earlier ones wrote: wgpu puts a barrier between any that share a buffer.
pub enum Job {
    Dispatch(Dispatch),
    /// Of whole words, between two buffers.
    Copy {
        source: Window,
        target: Window,
    },
    /// Of whole words.
    Clear(Window),
}

pub struct Dispatch {
    pub pipeline: Pipeline,
    /// The storage buffers, but for the alarm. One that is absent is empty.
    pub windows: Vec<Option<Window>>,
    pub has_alarm: bool,
    /// The bytes of the uniform buffer, if there is one: a multiple of 16.
    pub constants: Vec<u8>,
    pub workgroups: [u32; 3],
    /// Its position among the resolved steps, unless it is the driver's own.
    pub step: Option<usize>,
}

impl Job {
    pub fn as_dispatch(&self) -> Option<&Dispatch> {
        match self {
            Job::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        }
    }
}

impl Window {
    pub fn whole(buffer: &wgpu::Buffer) -> Self {
        Self { buffer: buffer.clone(), start: 0, len: buffer.size() }
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        let (buffer, offset, size) = (&self.buffer, self.start, self.len.try_into().ok());
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
    }
}
