//! C's pointers as Rust's references, with an error for what can be told to be wrong.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr::NonNull;

use crate::error::{EyrieError, Result};

pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| EyrieError::invalid(format!("{name} is NULL")))
}

/// An array, which may be null if it is empty.
pub fn array<T>(start: *const T, count: usize, name: &str) -> Result<NonNull<[T]>> {
    if count.checked_mul(size_of::<T>()).is_none_or(|bytes| bytes > isize::MAX as usize) {
        return Err(EyrieError::invalid(format!("{name} cannot have a length of {count}")));
    }
    let start = NonNull::new(start.cast_mut()).or((count == 0).then(NonNull::dangling));
    Ok(NonNull::slice_from_raw_parts(required(start, name)?, count))
}

/// # Safety
/// `start` is null, or points to `count` values that last and do not change for `'a`.
pub unsafe fn slice<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    // SAFETY: as the caller promises.
    array(start, count, name).map(|array| unsafe { array.as_ref() })
}

/// # Safety
/// `start` is null, or points to a string that lasts and does not change for `'a`.
pub unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: as the caller promises.
    let text = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str());
    text.transpose().map_err(|_| EyrieError::invalid(format!("{name} is not UTF-8")))
}

/// # Safety
/// As for [`text`].
pub unsafe fn path<'a>(start: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    if !start.is_null() {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: as the caller promises.
        return Ok(
            std::ffi::OsStr::from_bytes(unsafe { CStr::from_ptr(start) }.to_bytes()).as_ref()
        );
    }
    // SAFETY: as the caller promises.
    required(unsafe { text(start, "path") }?, "path").map(Path::new)
}

/// A name from a model may hold a zero byte, which is spelled out.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
