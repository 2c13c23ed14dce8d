//! Windows of Microsoft Windows, drawn with GDI, which every session has, also one without a display.
//!
//! GDI cannot wait for a vertical blank, so every present mode shows a frame at once.

use ash::vk;
use device::Result;
use windows_sys::Win32::Foundation::{HWND, RECT};
use windows_sys::Win32::Graphics::Gdi::{
    BI_RGB, BITMAPINFO, BITMAPINFOHEADER, DIB_RGB_COLORS, GetDC, ReleaseDC, SetDIBitsToDevice,
};
use windows_sys::Win32::UI::WindowsAndMessaging::GetClientRect;

use super::frame::Order;
use super::{Frame, Presenter, Window, lost, registry};
use crate::abi::{Allocator, entry_points};

entry_points! {
    PFN_vkCreateWin32SurfaceKHR => create ["VK_KHR_win32_surface"];
    PFN_vkGetPhysicalDeviceWin32PresentationSupportKHR => support ["VK_KHR_win32_surface"];
}

fn create(_: vk::Instance, info: &vk::Win32SurfaceCreateInfoKHR, _: Allocator, out: &mut vk::SurfaceKHR) {
    let window = Win32Window(info.hwnd);
    *out = registry::create(move || Ok(window));
}

fn support(_: vk::PhysicalDevice, _: u32) -> vk::Bool32 {
    vk::TRUE
}

/// The system checks a window's handle at every use, so it does no harm once the window is gone.
#[derive(Clone, Copy)]
struct Win32Window(vk::HWND);

impl Win32Window {
    fn handle(self) -> HWND {
        self.0 as HWND
    }
}

impl Window for Win32Window {
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        let mut inside = RECT::default();
        // SAFETY: the call writes only to `inside`.
        if unsafe { GetClientRect(self.handle(), &mut inside) } == 0 {
            return Err(lost(std::io::Error::last_os_error()));
        }
        Ok(Some(vk::Extent2D {
            width: inside.right as u32,
            height: inside.bottom as u32,
        }))
    }

    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT
    }

    fn presenter(&self, _: vk::Extent2D, _: bool) -> Result<Box<dyn Presenter>> {
        Ok(Box::new(Win32Presenter {
            window: *self,
            pixels: Vec::new(),
        }))
    }
}

struct Win32Presenter {
    window: Win32Window,
    /// The changed rows, packed.
    pixels: Vec<u8>,
}

impl Presenter for Win32Presenter {
    fn show(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (width, rows) = (frame.extent.width, frame.changed.len() as u32);
        self.pixels.resize(rows as usize * frame.row_bytes(), 0);
        frame.copy(frame.changed.clone(), Order::Bgra, &mut self.pixels);
        let header = BITMAPINFOHEADER {
            biSize: size_of::<BITMAPINFOHEADER>() as u32,
            biWidth: width as i32,
            // A negative height puts the first row at the top.
            biHeight: -(rows as i32),
            biPlanes: 1,
            biBitCount: 32,
            biCompression: BI_RGB,
            ..Default::default()
        };
        let bitmap = BITMAPINFO {
            bmiHeader: header,
            ..Default::default()
        };
        let top = frame.changed.start as i32;
        let pixels = self.pixels.as_ptr().cast();
        // SAFETY: the header describes the pixels, and the context is released by the thread that got it.
        unsafe {
            let context = GetDC(self.window.handle());
            if context.is_null() {
                return Err(lost("its window cannot be drawn to"));
            }
            // It draws nothing to a window that is hidden, which is no failure.
            SetDIBitsToDevice(
                context,
                0,
                top,
                width,
                rows,
                0,
                0,
                0,
                rows,
                pixels,
                &bitmap,
                DIB_RGB_COLORS,
            );
            ReleaseDC(self.window.handle(), context);
        }
        Ok(())
    }
}
