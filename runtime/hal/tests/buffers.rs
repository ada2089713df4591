//! Host buffers: what is copied, what is not, and what a stale handle gets.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use eyrie_hal::{Allocator, Buffer, DeviceHeap, DeviceMemory, Error, Result, lend};
use eyrie_types::{Bytes, ElementType};

fn address(buffer: &Buffer) -> *const u8 {
    buffer.pin().unwrap().host()
}

#[test]
fn allocations_are_aligned_and_large_ones_start_on_a_huge_page() {
    for (len, alignment) in [(0, 64), (1, 64), (1000, 64), (5 << 20, 2 << 20)] {
        assert_eq!(address(&Allocator::host().allocate(len).unwrap()).addr() % alignment, 0);
    }
}

#[test]
fn shared_bytes_are_wrapped_and_unwrapped_without_a_copy() {
    let bytes = Bytes::new(vec![1, 2, 3]).slice(1..3).unwrap();
    let buffer = Buffer::from_bytes(bytes.clone());
    assert_eq!(address(&buffer), bytes.as_ptr());
    assert_eq!(buffer.write(0, &[0]).unwrap_err().to_string(), "the buffer is read-only");
    assert_eq!(buffer.clone().into_bytes().unwrap().as_ptr(), bytes.as_ptr());
}

#[test]
fn the_last_handle_becomes_a_tensor_in_place() {
    let allocator = Allocator::host();
    let buffer = allocator.allocate_copy(&[1, 2, 3, 4]).unwrap();
    let start = address(&buffer);
    let tensor = buffer.into_tensor(1, ElementType::U8, &[2]).unwrap();
    assert_eq!((tensor.bytes().as_ptr(), &**tensor.bytes()), (start.wrapping_add(1), &[2, 3][..]));
    assert_eq!(allocator.usage().in_use, 4);
    drop(tensor);
    assert_eq!(address(&allocator.allocate(4).unwrap()), start);
}

#[test]
fn a_tensor_never_changes_through_another_handle() {
    let buffer = Allocator::host().allocate_copy(&[1]).unwrap();
    let tensor = buffer.clone().into_tensor(0, ElementType::U8, &[]).unwrap();
    buffer.write(0, &[2]).unwrap();
    assert_eq!(**tensor.bytes(), [1]);
    assert!(buffer.into_tensor(0, ElementType::F32, &[]).is_err());
}

#[test]
fn a_loan_is_in_place_and_ends_with_its_call() {
    let mut data = [1, 2];
    let start = data.as_ptr();
    let (kept, bytes) = lend(|loans| {
        let buffer = loans.writable(&mut data);
        assert_eq!(address(&buffer), start);
        (buffer.clone(), buffer.into_bytes().unwrap())
    });
    assert!(kept.write(0, &[9]).unwrap_err().to_string().contains("after its loan ended"));
    data.fill(0);
    assert_eq!(*bytes, [1, 2]);
}

#[test]
fn a_loan_outlasts_work_that_has_it_pinned() {
    let unpinning = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        lend(|loans| {
            let pinned = loans.read_only(&[1]).pin().unwrap();
            scope.spawn(move || {
                // New pins are refused from the moment that the loan starts to end.
                while pinned.buffer().pin().is_ok() {
                    std::thread::yield_now();
                }
                unpinning.store(true, SeqCst);
            });
        });
        assert!(unpinning.load(SeqCst));
    });
}

#[test]
fn growing_sizes_do_not_fill_the_cache() {
    let allocator = Allocator::host();
    (1..=64).for_each(|megabytes| drop(allocator.allocate(megabytes << 20).unwrap()));
    assert!(allocator.usage().cached <= (2 * 64 + 16) << 20, "{allocator:?}");
}

#[test]
fn a_heap_that_fails_keeps_its_reason() {
    struct Failing(Error);

    impl DeviceHeap for Failing {
        fn allocate(&self, _: usize) -> Result<Arc<dyn DeviceMemory>> {
            Err(self.0.clone())
        }
    }

    let lost = Error::DeviceLost("unplugged".into());
    for (cause, told) in [(lost.clone(), lost), (Error::OutOfMemory(64), Error::OutOfMemory(5))] {
        let allocator = Allocator::on_heap(Arc::new(Failing(cause)));
        assert_eq!((allocator.allocate(5).unwrap_err(), allocator.usage().in_use), (told, 0));
    }
}
