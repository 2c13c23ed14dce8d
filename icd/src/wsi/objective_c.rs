//! Messages to Objective-C objects.
//!
//! The runtime is opened when it is first needed, so the library links with nothing but the C runtime, and can be
//! built without Apple's SDK.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

use device::Result;
use libloading::Library;

use super::lost;

const _: () = assert!(
    cfg!(target_arch = "aarch64"),
    "x86-64 returns structures through another function"
);

/// An object, or nil.
pub type Id = *mut c_void;
/// The name of a method, as the runtime knows it.
pub type Selector = *const c_void;

/// Sends a message: `send!(runtime, object, c"name:", [argument: Type] -> ResultType)`.
///
/// It needs an `unsafe` block, which promises that the object is alive and has a method of that name and those types.
macro_rules! send {
    ($runtime:expr, $object:expr, $name:literal, [$($argument:ident: $type:ty),*] -> $result:ty) => {{
        use $crate::wsi::objective_c::{Id, Selector};
        type Method = unsafe extern "C" fn(Id, Selector $(, $type)*) -> $result;
        let method = std::mem::transmute::<unsafe extern "C" fn(), Method>($runtime.send);
        method($object, $runtime.selector($name) $(, $argument)*)
    }};
}
pub(super) use send;

pub struct Runtime {
    /// `objc_msgSend`, which takes the arguments of whichever method it calls.
    pub send: unsafe extern "C" fn(),
    register_name: unsafe extern "C" fn(*const c_char) -> Selector,
    push_pool: unsafe extern "C" fn() -> *mut c_void,
    pop_pool: unsafe extern "C" fn(*mut c_void),
    _library: Library,
}

impl Runtime {
    pub fn get() -> Result<&'static Self> {
        static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| Runtime::open().map_err(lost));
        RUNTIME.as_ref().map_err(Clone::clone)
    }

    fn open() -> std::result::Result<Self, libloading::Error> {
        // SAFETY: every process has this library loaded, and the fields have the types of its functions.
        unsafe {
            let library = Library::new("/usr/lib/libobjc.A.dylib")?;
            Ok(Self {
                send: *library.get(b"objc_msgSend")?,
                register_name: *library.get(b"sel_registerName")?,
                push_pool: *library.get(b"objc_autoreleasePoolPush")?,
                pop_pool: *library.get(b"objc_autoreleasePoolPop")?,
                _library: library,
            })
        }
    }

    pub fn selector(&self, name: &CStr) -> Selector {
        // SAFETY: the name is terminated.
        unsafe { (self.register_name)(name.as_ptr()) }
    }

    /// Runs `body`, and then releases the objects that its messages returned.
    pub fn with_pool<T>(&self, body: impl FnOnce() -> T) -> T {
        // SAFETY: it takes no argument.
        let pool = unsafe { (self.push_pool)() };
        let result = body();
        // SAFETY: the pool was pushed by this thread, and is popped once.
        unsafe { (self.pop_pool)(pool) };
        result
    }
}
