//! Windows of a real X server.

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, RawFd};

use swiftlet_tests::servers::Xvfb;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux, ConnectionExt, CreateWindowAux, EventMask,
    ImageFormat, WindowClass,
};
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
        let id = x.generate_id().unwrap();
        let root = x.setup().roots[0].root;
        x.create_window(
            0,
            id,
            root,
            0,
            0,
            37,
            21,
            0,
            WindowClass::INPUT_OUTPUT,
            0,
            &CreateWindowAux::new(),
        )
        .unwrap();
        x.map_window(id).unwrap().check().unwrap();
        Self { x, id, server }
    }

    fn screen<'g>(&self, gpu: &'g Gpu) -> Screen<'g> {
        let info = vk::XcbSurfaceCreateInfoKHR::default()
            .connection(self.x.get_raw_xcb_connection())
            .window(self.id);
        let xcb = khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance);
        // SAFETY: each test drops its screen before its window.
        Screen::new(gpu, unsafe { xcb.create_xcb_surface(&info, None) }.unwrap())
    }

    /// Presents more frames than there are images at the surface's own size, and compares the window's pixels.
    fn assert_shows(&self, screen: &mut Screen<'_>, format: vk::Format, [width, height]: [u32; 2]) {
        assert_eq!(
            screen.capabilities().unwrap().current_extent,
            vk::Extent2D { width, height }
        );
        screen.configure(format, width, height);
        for frame in 100..105 {
            assert_eq!(screen.present(frame), Ok(false));
            let image = self
                .x
                .get_image(ImageFormat::Z_PIXMAP, self.id, 0, 0, width as u16, height as u16, !0);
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
        let window = Window::open(arguments);
        let gpu = Gpu::new();
        let mut screen = window.screen(&gpu);
        window.assert_shows(&mut screen, vk::Format::B8G8R8A8_SRGB, [37, 21]);
        window.assert_shows(&mut screen, vk::Format::R8G8B8A8_UNORM, [37, 21]);
    }
}

#[test]
fn a_window_shows_frames_that_exceed_the_limit_on_the_size_of_files() {
    child(&[], || {
        let window = Window::open(&[]);
        let gpu = Gpu::new();
        // A frame takes over 3,000 bytes.
        limited(libc::RLIMIT_FSIZE, 1024, || {
            window.assert_shows(&mut window.screen(&gpu), vk::Format::B8G8R8A8_UNORM, [37, 21])
        });
    });
}

#[test]
fn an_incremental_present_shows_its_rectangle() {
    let window = Window::open(&[]);
    let gpu = Gpu::new();
    let mut screen = window.screen(&gpu);
    window.assert_shows(&mut screen, vk::Format::B8G8R8A8_UNORM, [37, 21]);
    let changed = vk::RectLayerKHR::default()
        .offset(vk::Offset2D { x: 5, y: 9 })
        .extent(vk::Extent2D { width: 3, height: 2 });
    assert_eq!(screen.present_changes(200, &[changed]), Ok(false));
    let image = window.x.get_image(ImageFormat::Z_PIXMAP, window.id, 5, 9, 3, 2, !0);
    for (n, pixel) in (0..).zip(image.unwrap().reply().unwrap().data.chunks(4)) {
        assert_eq!(pixel[..3], pattern(200, 5 + n % 3, 9 + n / 3));
    }
}

#[test]
fn a_mutable_swapchain_is_drawn_to_through_an_srgb_view() {
    let window = Window::open(&[]);
    let gpu = Gpu::new();
    let mut screen = window.screen(&gpu);
    let formats = [vk::Format::B8G8R8A8_UNORM, vk::Format::B8G8R8A8_SRGB];
    let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
    let mutable = vk::SwapchainCreateInfoKHR::default()
        .flags(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT)
        .push_next(&mut list);
    screen.configure_from(mutable, formats[0], vk::Extent2D { width: 37, height: 21 });
    let swapchains = [screen.swapchain];
    let indices = [screen.acquire(u64::MAX).unwrap()];
    // SAFETY: the swapchain is alive.
    let image = unsafe { screen.swapchains.get_swapchain_images(screen.swapchain) }.unwrap()[indices[0] as usize];
    let view = gpu.image(formats[1], 37, 21).viewed(|view| view.image(image));
    gpu.submit(|cmd| {
        cmd.transition(
            image,
            view.range(),
            vk::ImageLayout::UNDEFINED,
            vk::ImageLayout::GENERAL,
        );
        cmd.render(&Pass::new(&[view]).clear([0.5; 4]), || ());
        cmd.transition(
            image,
            view.range(),
            vk::ImageLayout::GENERAL,
            vk::ImageLayout::PRESENT_SRC_KHR,
        );
    });
    let info = vk::PresentInfoKHR::default()
        .swapchains(&swapchains)
        .image_indices(&indices);
    // SAFETY: the image is acquired, and its rendering has finished.
    unsafe {
        screen.swapchains.queue_present(gpu.queue, &info).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
    }
    let pixel = window.x.get_image(ImageFormat::Z_PIXMAP, window.id, 0, 0, 1, 1, !0);
    // A linear half is 0.7354 in sRGB.
    assert_eq!(pixel.unwrap().reply().unwrap().data[..3], [188; 3]);
}

#[test]
fn a_resized_window_makes_the_swapchain_suboptimal() {
    let window = Window::open(&[]);
    let gpu = Gpu::new();
    let mut screen = window.screen(&gpu);
    screen.configure(vk::Format::B8G8R8A8_UNORM, 37, 21);
    window
        .x
        .configure_window(window.id, &ConfigureWindowAux::new().width(64).height(50))
        .unwrap();
    assert_eq!(screen.present(0), Ok(true));
    window.assert_shows(&mut screen, vk::Format::B8G8R8A8_UNORM, [64, 50]);
}

#[test]
fn a_destroyed_window_loses_the_surface_but_not_the_device() {
    let output = child(&[], || {
        let window = Window::open(&[]);
        let gpu = Gpu::new();
        let mut screen = window.screen(&gpu);
        screen.configure(vk::Format::B8G8R8A8_UNORM, 37, 21);
        window.x.destroy_window(window.id).unwrap();
        assert_eq!(screen.present(0), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
        assert_eq!(gpu.try_submit(|_| ()), Ok(()));
        gpu.messages()
    });
    assert!(output.value.contains("the surface is lost"), "{output:?}");
}

/// A second client of a window's server, which uses Xlib.
struct Xlib {
    library: &'static libloading::Library,
    display: *mut c_void,
}

impl Xlib {
    fn open(window: &Window) -> Self {
        let name = CString::new(&*window.server.display).unwrap();
        // SAFETY: that is the function's signature.
        unsafe {
            // Xlib keeps state that does not survive unloading.
            let library = Box::leak(Box::new(libloading::Library::new("libX11.so.6").unwrap()));
            let open = library
                .get::<extern "C" fn(*const c_char) -> *mut c_void>(b"XOpenDisplay")
                .unwrap();
            Self {
                display: open(name.as_ptr()),
                library,
            }
        }
    }

    /// Calls a function that takes only the display.
    fn call(&self, name: &str) -> c_int {
        // SAFETY: the tests name only functions with that signature.
        unsafe {
            self.library
                .get::<extern "C" fn(*mut c_void) -> c_int>(name.as_bytes())
                .unwrap()(self.display)
        }
    }

    /// Has the server send this client the events of a window that `mask` selects.
    fn select(&self, window: &Window, mask: EventMask) {
        type Select = extern "C" fn(*mut c_void, u64, u64) -> c_int;
        // SAFETY: that is the function's signature.
        let select = unsafe { self.library.get::<Select>(b"XSelectInput") }.unwrap();
        select(self.display, window.id.into(), mask.bits().into());
    }

    /// Takes the events that have arrived, and counts them.
    fn take_events(&self) -> usize {
        type Event = [u64; 24];
        // SAFETY: that is the function's signature, and the size of an `XEvent`.
        let next = unsafe {
            self.library
                .get::<extern "C" fn(*mut c_void, &mut Event) -> c_int>(b"XNextEvent")
        }
        .unwrap();
        std::iter::from_fn(|| (self.call("XPending") > 0).then(|| next(self.display, &mut Event::default()))).count()
    }

    fn screen<'g>(&self, gpu: &'g Gpu, window: &Window) -> Screen<'g> {
        let info = vk::XlibSurfaceCreateInfoKHR::default()
            .dpy(self.display.cast())
            .window(window.id.into());
        let xlib = khr::xlib_surface::Instance::new(&gpu.entry, &gpu.instance);
        // SAFETY: each test drops its screen before its display.
        Screen::new(gpu, unsafe { xlib.create_xlib_surface(&info, None) }.unwrap())
    }
}

impl Drop for Xlib {
    fn drop(&mut self) {
        self.call("XCloseDisplay");
    }
}

#[test]
fn the_root_visual_is_supported_and_an_unknown_one_is_not() {
    let window = Window::open(&[]);
    let gpu = Gpu::new();
    let client = Xlib::open(&window);
    let xcb = khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance);
    let xlib = khr::xlib_surface::Instance::new(&gpu.entry, &gpu.instance);
    for (visual, expected) in [(window.x.setup().roots[0].root_visual, true), (0, false)] {
        // SAFETY: both connections are open.
        let answers = unsafe {
            let connection = &mut *window.x.get_raw_xcb_connection();
            [
                xcb.get_physical_device_xcb_presentation_support(gpu.physical, 0, connection, visual),
                xlib.get_physical_device_xlib_presentation_support(gpu.physical, 0, client.display.cast(), visual),
            ]
        };
        assert_eq!(answers, [expected; 2], "visual {visual}");
    }
}

#[test]
fn an_xlib_window_shows_frames() {
    let window = Window::open(&[]);
    let gpu = Gpu::new();
    let xlib = Xlib::open(&window);
    window.assert_shows(&mut xlib.screen(&gpu, &window), vk::Format::B8G8R8A8_UNORM, [37, 21]);
}

/// Sends an event before each thing that makes the driver talk to the server, and then sleeps on the program's `socket`
/// as an event loop does. `take_events` empties the program's queue, and tells how many it held.
fn assert_events_wake(window: &Window, screen: &mut Screen<'_>, socket: RawFd, take_events: impl Fn() -> usize) {
    let (sender, _) = XCBConnection::connect(Some(&CString::new(&*window.server.display).unwrap())).unwrap();
    let steps: [fn(&mut Screen<'_>); 3] = [
        |screen| assert!(screen.capabilities().is_ok()),
        |screen| screen.configure(vk::Format::B8G8R8A8_UNORM, 37, 21),
        |screen| assert_eq!(screen.present(0), Ok(false)),
    ];
    for (sent, step) in (1..).zip(steps) {
        let event = ClientMessageEvent::new(32, window.id, 1u32, [0u32; 5]);
        sender
            .send_event(false, window.id, EventMask::KEY_PRESS, event)
            .unwrap()
            .check()
            .unwrap();
        step(screen);
        let mut sleep = libc::pollfd {
            fd: socket,
            events: libc::POLLIN,
            revents: 0,
        };
        assert_eq!(
            // SAFETY: there is one `pollfd`.
            unsafe { libc::poll(&mut sleep, 1, 60_000) },
            1,
            "event {sent} woke nobody"
        );
        assert_eq!(take_events(), 1);
    }
}

#[test]
fn an_event_that_the_driver_has_read_wakes_an_xcb_program() {
    for arguments in [&[][..], &["-extension", "MIT-SHM"]] {
        let window = Window::open(arguments);
        let gpu = Gpu::new();
        let keys = ChangeWindowAttributesAux::new().event_mask(EventMask::KEY_PRESS);
        window
            .x
            .change_window_attributes(window.id, &keys)
            .unwrap()
            .check()
            .unwrap();
        assert_events_wake(&window, &mut window.screen(&gpu), window.x.as_raw_fd(), || {
            std::iter::from_fn(|| window.x.poll_for_event().unwrap()).count()
        });
    }
}

#[test]
fn an_event_that_the_driver_has_read_wakes_an_xlib_program() {
    let window = Window::open(&[]);
    let gpu = Gpu::new();
    let xlib = Xlib::open(&window);
    xlib.select(&window, EventMask::KEY_PRESS);
    let mut screen = xlib.screen(&gpu, &window);
    // This round trip makes sure that the server has seen the selection.
    assert!(screen.capabilities().is_ok());
    assert_events_wake(&window, &mut screen, xlib.call("XConnectionNumber"), || {
        xlib.take_events()
    });
}
