//! Windows of a real X server.

use std::ffi::{CString, c_char, c_int, c_void};

use swiftlet_tests::servers::Xvfb;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, CreateWindowAux, ImageFormat, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

use super::*;

struct Window {
    x: XCBConnection,
    id: u32,
    server: Xvfb,
}

impl Window {
    fn open(server_arguments: &[&str]) -> Self {
        let server = Xvfb::start(server_arguments);
        let (x, _) = XCBConnection::connect(Some(&CString::new(&*server.display).unwrap())).unwrap();
        let (id, root) = (x.generate_id().unwrap(), x.setup().roots[0].root);
        x.create_window(0, id, root, 0, 0, 37, 21, 0, WindowClass::INPUT_OUTPUT, 0, &CreateWindowAux::new()).unwrap();
        x.map_window(id).unwrap().check().unwrap();
        Self { x, id, server }
    }

    fn screen<'g>(&self, gpu: &'g Gpu) -> Screen<'g> {
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(self.x.get_raw_xcb_connection()).window(self.id);
        let xcb = khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance);
        // SAFETY: each test drops its screen before its window.
        Screen::new(gpu, unsafe { xcb.create_xcb_surface(&info, None) }.unwrap())
    }

    /// Presents more frames than there are images at the surface's own size, and compares the window's pixels.
    fn assert_shows(&self, screen: &mut Screen<'_>, format: vk::Format, [width, height]: [u32; 2]) {
        assert_eq!(screen.capabilities().unwrap().current_extent, vk::Extent2D { width, height });
        screen.configure(format, width, height);
        for frame in 100..105 {
            assert_eq!(screen.present(frame), Ok(false));
            let image = self.x.get_image(ImageFormat::Z_PIXMAP, self.id, 0, 0, width as u16, height as u16, !0);
            for (n, pixel) in (0..).zip(image.unwrap().reply().unwrap().data.chunks(4)) {
                let mut expected = pattern(frame, n % width, n / width);
                if format == vk::Format::R8G8B8A8_UNORM {
                    expected.reverse();
                }
                assert_eq!(pixel[..3], expected);
            }
        }
    }
}

#[test]
fn an_xcb_window_shows_frames_with_and_without_shared_memory() {
    for arguments in [&[][..], &["-extension", "MIT-SHM"]] {
        let (window, gpu) = (Window::open(arguments), Gpu::new());
        let mut screen = window.screen(&gpu);
        window.assert_shows(&mut screen, vk::Format::B8G8R8A8_SRGB, [37, 21]);
        window.assert_shows(&mut screen, vk::Format::R8G8B8A8_UNORM, [37, 21]);
    }
}

#[test]
fn a_resized_window_makes_the_swapchain_suboptimal() {
    let (window, gpu) = (Window::open(&[]), Gpu::new());
    let mut screen = window.screen(&gpu);
    screen.configure(vk::Format::B8G8R8A8_UNORM, 37, 21);
    window.x.configure_window(window.id, &ConfigureWindowAux::new().width(64).height(50)).unwrap();
    assert_eq!(screen.present(0), Ok(true));
    window.assert_shows(&mut screen, vk::Format::B8G8R8A8_UNORM, [64, 50]);
}

#[test]
fn a_destroyed_window_loses_the_surface_but_not_the_device() {
    let output = child(&[], || {
        let (window, gpu) = (Window::open(&[]), Gpu::new());
        let mut screen = window.screen(&gpu);
        screen.configure(vk::Format::B8G8R8A8_UNORM, 37, 21);
        window.x.destroy_window(window.id).unwrap();
        assert_eq!(screen.present(0), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
        assert_eq!(gpu.try_submit(|_| ()), Ok(()));
        gpu.messages()
    });
    assert!(output.value.contains("the surface is lost"), "{output:?}");
}

#[test]
fn an_xlib_window_shows_frames() {
    let (window, gpu) = (Window::open(&[]), Gpu::new());
    let name = CString::new(&*window.server.display).unwrap();
    // SAFETY: those are the functions' signatures, and the display outlives the screen.
    unsafe {
        // Xlib keeps state that does not survive unloading.
        let xlib = Box::leak(Box::new(libloading::Library::new("libX11.so.6").unwrap()));
        let display = xlib.get::<extern "C" fn(*const c_char) -> *mut c_void>(b"XOpenDisplay").unwrap()(name.as_ptr());
        let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(display.cast()).window(window.id.into());
        let surface = khr::xlib_surface::Instance::new(&gpu.entry, &gpu.instance).create_xlib_surface(&info, None);
        window.assert_shows(&mut Screen::new(&gpu, surface.unwrap()), vk::Format::B8G8R8A8_UNORM, [37, 21]);
        xlib.get::<extern "C" fn(*mut c_void) -> c_int>(b"XCloseDisplay").unwrap()(display);
    }
}
