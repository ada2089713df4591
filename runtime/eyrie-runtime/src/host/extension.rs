//! Outputs that are an input with more rows: finding them memory, and filling it.

use eyrie_hal::{Buffer, BufferRef, Span};
use eyrie_types::{BytesExt, ElementType, Tensor};

use super::engine::Resources;
use super::frame::Frame;
use super::room::{Full, Prefix, capacity};
use crate::error::{ensure, error};
use crate::{Error, Result, TensorView};

/// An output that has been [reserved](crate::internal::abi::RESERVE). Its sizes are bytes of one run.
pub(super) struct Extension {
    /// The number of the output's buffer.
    pub output: usize,
    runs: usize,
    old: usize,
    end: usize,
    stride: usize,
    /// Where the old rows are and how far apart their runs, unless they are in place.
    past: Option<(Buffer, usize)>,
    /// The output, if its buffer has room to spare or other users.
    claim: Option<Prefix>,
}

/// The input's bytes, if they are in a roomier buffer. They then need not lie side by side.
pub(super) fn prefix<'a>(input: &TensorView<'a>) -> Option<&'a Prefix> {
    input.shared()?.owner()
}

impl Frame<'_> {
    /// See [`abi::RESERVE`](crate::internal::abi::RESERVE).
    pub fn reserve(&mut self, arguments: [usize; 6]) -> Result<usize> {
        let [input, output, runs, row, old_rows, new_rows] = arguments;
        let position = input.wrapping_sub(self.numbers.input(0));
        let view =
            self.inputs.get(position).ok_or_else(|| error!(Internal, "no input to extend"))?;
        let is_output = (self.numbers.output(0)..self.numbers.local(0)).contains(&output);
        let is_new = self.recording.extensions.iter().all(|earlier| earlier.output != output);
        ensure!(is_output && is_new, Internal, "the host program cannot reserve buffer {output}");
        // Sizes that saturate are more than can be allocated.
        let rows = old_rows.saturating_add(new_rows);
        let [old, end] = [old_rows, rows].map(|rows| rows.saturating_mul(row));
        let is_open = !self.is_lent(output) && runs > 0 && end > 0;
        let mut extension =
            Extension { output, runs, old, end, stride: end, past: None, claim: None };

        // A tensor that was reshaped, or grew along another axis, has its runs elsewhere.
        let fits = |own: &&Prefix| {
            (own.room.runs, own.end) == (runs, old) && own.room.stride.is_multiple_of(row)
        };
        let (device, allocator) = (&self.resources.device, &self.resources.allocator);
        let import = |buffer| device.import(buffer, allocator).map_err(Error::from_hal);
        let past = match (prefix(view).map(|own| Some(own).filter(fits)), view.shared()) {
            (Some(Some(own)), _) => {
                let buffer = import(own.room.buffer.clone())?;
                if is_open && buffer.is(&own.room.buffer) {
                    extension.claim = own.claim(end);
                }
                (buffer, own.room.stride)
            }
            (Some(None), Some(bytes)) => (import(Buffer::from_bytes(bytes.clone()))?, old),
            _ => (self.buffer(input)?.clone(), old),
        };
        if extension.claim.is_none() {
            // Room costs a copy when the caller reads the output, so it waits for a sign of a loop.
            let is_fed_back = prefix(view).is_some()
                || view.shared().is_some_and(|bytes| bytes.owner::<Full>().is_some());
            let is_state = position >= self.own_inputs || self.resources.keeps_results;
            let stride = capacity(rows).saturating_mul(row);
            let roomy = (is_open && (is_fed_back || is_state))
                .then(|| allocator.allocate(runs.saturating_mul(stride)).ok());
            extension.claim = roomy.flatten().map(|buffer| Prefix::new(buffer, runs, stride, end));
            extension.past = Some(past);
        }
        match &extension.claim {
            Some(Prefix { room, .. }) => {
                extension.stride = room.stride;
                self.replace(output, room.buffer.clone())?;
            }
            None => self.allocate(output, runs.saturating_mul(end))?,
        }
        let capacity = extension.claim.as_ref().map_or(rows, |_| extension.stride / row);
        self.recording.extensions.push(extension);
        Ok(capacity)
    }

    /// See [`abi::EXTEND`](crate::internal::abi::EXTEND).
    pub fn extend(&mut self, [output, source, offset]: [usize; 3]) -> Result<()> {
        let mut extensions = self.recording.extensions.iter_mut();
        let found = extensions.find(|extension| extension.output == output);
        let found = found.ok_or_else(|| error!(Internal, "buffer {output} was not reserved"))?;
        let (past, &mut Extension { runs, old, end, stride, .. }) = (found.past.take(), found);
        // From the start of the first run to the end of the last.
        let span = |buffer, offset: usize, stride: usize, len: usize| {
            let extent = stride.saturating_mul(runs - 1).saturating_add(len);
            Span::new(buffer, offset as i64, extent as i64)
        };
        let [source, target] = [source, output].map(|number| BufferRef::Parameter(number as u32));
        let (commands, new) = (self.next_command(), end - old);
        if let Some((buffer, apart)) = past.as_ref().filter(|_| runs > 0 && old > 0) {
            let from = span(buffer.into(), 0, *apart, old);
            commands.copy_runs(from, span(target, 0, stride, old), runs, old);
        }
        if runs > 0 && new > 0 {
            let from = span(source, offset, new, new);
            commands.copy_runs(from, span(target, old, stride, new), runs, new);
        }
        Ok(())
    }
}

impl Extension {
    /// The output, once the call has succeeded.
    pub fn finish(
        self,
        resources: &Resources,
        buffer: Buffer,
        element: ElementType,
        shape: &[usize],
    ) -> Result<Tensor> {
        let bytes = match self.claim {
            Some(claim) => claim.into_bytes(),
            None => Full::mark(resources.tensor(buffer, element, shape)?.bytes().clone()),
        };
        Ok(Tensor::new(element, shape, bytes)?)
    }
}
