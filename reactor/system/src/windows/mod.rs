//! Windows.

pub mod clock;
pub mod code;
pub mod files;
pub mod limits;
pub mod memory;
pub mod thread;

use std::io;

pub use crate::unshared as shared;

/// The thread's last error, if a call returned false.
pub fn check(succeeded: windows_sys::core::BOOL) -> io::Result<()> {
    if succeeded == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// The thread's last error, if a call returned null.
pub fn check_pointer<T>(pointer: *mut T) -> io::Result<*mut T> {
    check((!pointer.is_null()).into())?;
    Ok(pointer)
}
