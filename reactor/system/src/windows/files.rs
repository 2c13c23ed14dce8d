//! Files.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW, SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACL, DACL_SECURITY_INFORMATION, GetAce, IsWellKnownSid, PSECURITY_DESCRIPTOR,
    SECURITY_ATTRIBUTES, WELL_KNOWN_SID_TYPE, WinAuthenticatedUserSid, WinBuiltinGuestsSid, WinBuiltinUsersSid,
    WinInteractiveSid, WinWorldSid,
};
use windows_sys::Win32::Storage::FileSystem::{CreateDirectoryW, FILE_ADD_FILE, WRITE_DAC, WRITE_OWNER};
use windows_sys::Win32::System::SystemServices::ACCESS_ALLOWED_ACE_TYPE;
use windows_sys::core::{PCWSTR, w};

use super::check;

/// An access list that inherits nothing, and admits the owner, the system and administrators.
const PRIVATE: PCWSTR = w!("D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)");
/// The groups that other ordinary users are in.
const OTHERS: [WELL_KNOWN_SID_TYPE; 5] = [
    WinWorldSid,
    WinAuthenticatedUserSid,
    WinInteractiveSid,
    WinBuiltinUsersSid,
    WinBuiltinGuestsSid,
];
/// The rights with which one can put a file into a directory.
const WRITING: u32 = FILE_ADD_FILE | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

/// A security descriptor that the system allocated.
struct Descriptor(PSECURITY_DESCRIPTOR);

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the memory is null, or ours to free.
        unsafe { LocalFree(self.0) };
    }
}

/// Creates a directory and its parents if they are missing. Returns whether other users are kept from writing to it.
pub fn create_private_directory(path: &Path) -> io::Result<bool> {
    let name: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    std::fs::create_dir_all(path.with_file_name(""))?;
    if let Err(error) = create(&name)
        && !path.is_dir()
    {
        return Err(error);
    }
    Ok(!others_can_write(&name)?)
}

fn create(terminated_name: &[u16]) -> io::Result<()> {
    let mut descriptor = Descriptor(null_mut());
    // SAFETY: the text is terminated, and the call writes only to the descriptor's pointer.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(PRIVATE, SDDL_REVISION_1, &mut descriptor.0, null_mut())
    })?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: false.into(),
    };
    // SAFETY: the name is terminated, and the descriptor outlives the call.
    check(unsafe { CreateDirectoryW(terminated_name.as_ptr(), &attributes) })
}

fn others_can_write(terminated_name: &[u16]) -> io::Result<bool> {
    let mut descriptor = Descriptor(null_mut());
    let mut list: *mut ACL = null_mut();
    // SAFETY: the name is terminated, and the call writes only to the two pointers that it is given.
    let status = unsafe {
        GetNamedSecurityInfoW(
            terminated_name.as_ptr(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor.0,
        )
    };
    if status != 0 {
        return Err(io::Error::from_raw_os_error(status as i32));
    }
    // Having no list at all admits everyone.
    // SAFETY: the list lies in the descriptor, which is alive.
    Ok(list.is_null() || unsafe { (0..(*list).AceCount).any(|index| lets_others_write(list, index.into())) })
}

/// # Safety
/// `list` must be a whole access list.
unsafe fn lets_others_write(list: *const ACL, index: u32) -> bool {
    let mut entry = null_mut();
    // SAFETY: an entry starts with its type, and one that allows access goes on with a mask and a whole identity.
    unsafe {
        if GetAce(list, index, &mut entry) == 0 {
            return true;
        }
        let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
        let identity = (&raw mut (*entry).SidStart).cast();
        u32::from((*entry).Header.AceType) == ACCESS_ALLOWED_ACE_TYPE
            && (*entry).Mask & WRITING != 0
            && OTHERS.iter().any(|&group| IsWellKnownSid(identity, group) != 0)
    }
}
