//! Windows of Microsoft Windows.

use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::HWND;
use windows_sys::Win32::Graphics::Gdi::{GetDC, GetPixel, ReleaseDC};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    CreateWindowExW, DestroyWindow, MoveWindow, WS_EX_TOPMOST, WS_POPUP, WS_VISIBLE,
};
use windows_sys::core::w;

use super::*;

/// A window with no frame, in the corner of the screen.
struct Window(HWND);

impl Window {
    fn new(width: i32, height: i32) -> Self {
        let (class, style) = (w!("STATIC"), WS_POPUP | WS_VISIBLE);
        let none = null_mut();
        // SAFETY: the class is one of the system's own, and the other pointers may be null.
        let handle = unsafe {
            CreateWindowExW(
                WS_EX_TOPMOST,
                class,
                null(),
                style,
                0,
                0,
                width,
                height,
                none,
                none,
                none,
                none,
            )
        };
        assert!(!handle.is_null(), "{}", std::io::Error::last_os_error());
        Self(handle)
    }

    fn screen<'g>(&self, gpu: &'g Gpu) -> Screen<'g> {
        let win32 = khr::win32_surface::Instance::new(&gpu.entry, &gpu.instance);
        let info = vk::Win32SurfaceCreateInfoKHR::default().hwnd(self.0 as vk::HWND);
        // SAFETY: the extension is enabled.
        unsafe {
            assert!(win32.get_physical_device_win32_presentation_support(gpu.physical, 0));
            Screen::new(gpu, win32.create_win32_surface(&info, None).unwrap())
        }
    }

    /// Red, green and blue.
    fn pixel(&self, x: u32, y: u32) -> [u8; 3] {
        // SAFETY: the window is open, and its context is released again.
        let color = unsafe {
            let context = GetDC(self.0);
            let color = GetPixel(context, x as i32, y as i32);
            ReleaseDC(self.0, context);
            color
        };
        let [red, green, blue, _] = color.to_le_bytes();
        [red, green, blue]
    }

    /// Compares every pixel with the pattern of the frame that its row should show.
    fn assert_shows(&self, extent: vk::Extent2D, frame_of_row: impl Fn(u32) -> u8) {
        for y in 0..extent.height {
            for x in 0..extent.width {
                assert_eq!(self.pixel(x, y), pattern(frame_of_row(y), x, y), "at {x}, {y}");
            }
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: this thread made the window.
        unsafe { DestroyWindow(self.0) };
    }
}

/// One test, since windows in the same corner would cover each other.
#[test]
fn a_window_shows_frames_until_it_is_resized_and_closed() {
    let gpu = Gpu::new();
    let window = Window::new(37, 21);
    let mut screen = window.screen(&gpu);
    let extent = vk::Extent2D { width: 37, height: 21 };
    assert_eq!(screen.capabilities().unwrap().current_extent, extent);
    screen.configure(vk::Format::R8G8B8A8_UNORM, 37, 21);
    for frame in 100..105 {
        assert_eq!(screen.present(frame), Ok(false));
        window.assert_shows(extent, |_| frame);
    }

    let band = vk::RectLayerKHR::default()
        .offset(vk::Offset2D { x: 0, y: 3 })
        .extent(vk::Extent2D { width: 37, height: 5 });
    assert_eq!(screen.present_changes(105, &[band]), Ok(false));
    window.assert_shows(extent, |y| if (3..8).contains(&y) { 105 } else { 104 });

    // SAFETY: this thread made the window.
    unsafe { MoveWindow(window.0, 0, 0, 20, 30, false.into()) };
    assert_eq!(screen.present(106), Ok(true));

    drop(window);
    assert_eq!(screen.capabilities().err(), Some(vk::Result::ERROR_SURFACE_LOST_KHR));
    assert!(gpu.messages()[0].contains("the surface is lost"));
}
