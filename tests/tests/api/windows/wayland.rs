//! A window of a real Wayland compositor.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use swiftlet_tests::assets::Picture;
use swiftlet_tests::servers::{Process, Weston, eventually, through_loader};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::{wl_compositor::WlCompositor, wl_registry, wl_surface::WlSurface};
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle, delegate_noop};

use super::*;

/// A Wayland surface with no role, which the compositor takes buffers for but never shows.
struct Window {
    surface: WlSurface,
    connection: Connection,
}

impl Dispatch<wl_registry::WlRegistry, GlobalListContents> for Window {
    fn event(
        _: &mut Self,
        _: &wl_registry::WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

delegate_noop!(Window: WlCompositor);
delegate_noop!(Window: ignore WlSurface);

impl Window {
    fn open(weston: &Weston) -> Self {
        let connection = Connection::from_socket(weston.socket()).unwrap();
        let (globals, queue) = registry_queue_init::<Self>(&connection).unwrap();
        let compositor: WlCompositor = globals.bind(&queue.handle(), 4..=4, ()).unwrap();
        Self {
            surface: compositor.create_surface(&queue.handle(), ()),
            connection,
        }
    }

    fn screen<'g>(&self, gpu: &'g Gpu) -> Screen<'g> {
        let info = vk::WaylandSurfaceCreateInfoKHR::default()
            .display(self.connection.backend().display_ptr().cast())
            .surface(self.surface.id().as_ptr().cast());
        let wayland = khr::wayland_surface::Instance::new(&gpu.entry, &gpu.instance);
        // SAFETY: each test drops its screen before its window.
        let mut screen = Screen::new(gpu, unsafe { wayland.create_wayland_surface(&info, None) }.unwrap());
        screen.configure(vk::Format::B8G8R8A8_UNORM, 8, 8);
        screen
    }
}

/// The bytes that each call of `round` leaves allocated, once lists and caches have their sizes.
fn bytes_left_by(mut round: impl FnMut()) -> usize {
    const ROUNDS: usize = 200;
    let mut allocated_after_rounds = || {
        (0..ROUNDS).for_each(|_| round());
        // SAFETY: the call only reads the allocator's counters.
        unsafe { libc::mallinfo2() }.uordblks
    };
    let before = allocated_after_rounds();
    allocated_after_rounds().saturating_sub(before) / ROUNDS
}

#[test]
fn swapchains_and_surfaces_that_are_made_again_leave_nothing_behind() {
    /// The program's `wl_display` has a table of all ids, with 8 bytes for each, which doubles when it is full.
    const TABLE_OF_IDS: usize = 100;
    child(&[], || {
        let weston = Weston::start();
        let window = Window::open(&weston);
        let gpu = Gpu::new();
        let mut screen = window.screen(&gpu);
        let by_swapchain = bytes_left_by(|| {
            screen.configure(vk::Format::B8G8R8A8_UNORM, 8, 8);
            assert_eq!(screen.flip(&[], 0), Ok(false));
        });
        drop(screen);
        let by_surface = bytes_left_by(|| assert_eq!(window.screen(&gpu).flip(&[], 0), Ok(false)));
        assert!(
            by_swapchain.max(by_surface) <= TABLE_OF_IDS,
            "{by_swapchain} and {by_surface} bytes"
        );
    });
}

#[test]
fn a_surface_outlasts_a_stall_of_the_compositor() {
    let weston = Weston::start();
    let window = Window::open(&weston);
    let gpu = Gpu::new();
    let screen = window.screen(&gpu);
    // More frames than the driver has buffers.
    weston.stall(Duration::from_secs(12), || {
        (1..8).for_each(|id| assert_eq!(screen.flip(&[], id), Ok(false)))
    });
}

#[test]
fn a_compositor_that_ends_loses_the_surface() {
    child(&[], || {
        let weston = Weston::start();
        let window = Window::open(&weston);
        let gpu = Gpu::new();
        let screen = window.screen(&gpu);
        drop(weston);
        assert_eq!(
            (1..8).find_map(|id| screen.flip(&[], id).err()),
            Some(vk::Result::ERROR_SURFACE_LOST_KHR)
        );
        assert!(gpu.messages()[0].contains("the surface is lost"));
    });
}

#[test]
fn a_present_does_not_block_behind_a_wait_that_the_program_ends_later() {
    let weston = Weston::start();
    let window = Window::open(&weston);
    let gpu = Gpu::new();
    let screen = window.screen(&gpu);
    let waiter = khr::present_wait::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the semaphores outlive the work that uses them, and the swapchain is alive.
    unsafe {
        let semaphore = |kind| {
            let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
            let made = gpu
                .device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None);
            gpu.own(made.unwrap(), ash::Device::destroy_semaphore)
        };
        let submit = |info| gpu.device.queue_submit2(gpu.queue, &[info], vk::Fence::null()).unwrap();
        let gate = semaphore(vk::SemaphoreType::TIMELINE);
        let [early, late] = [vk::SemaphoreType::BINARY; 2].map(semaphore);
        let points = [early, gate, late].map(|semaphore| {
            [vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(1)
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]
        });
        submit(vk::SubmitInfo2::default().signal_semaphore_infos(&points[0]));
        submit(
            vk::SubmitInfo2::default()
                .wait_semaphore_infos(&points[1])
                .signal_semaphore_infos(&points[2]),
        );

        // Frames that do not depend on the stopped submission are shown at once.
        assert_eq!([screen.flip(&[early], 1), screen.flip(&[], 2)], [Ok(false); 2]);
        assert_eq!(waiter.wait_for_present(screen.swapchain, 2, 0), Ok(()));
        // One that does is shown later, and the next does not overtake it.
        assert_eq!([screen.flip(&[late], 3), screen.flip(&[], 4)], [Ok(false); 2]);
        assert_eq!(
            waiter.wait_for_present(screen.swapchain, 3, 0),
            Err(vk::Result::TIMEOUT)
        );
        gpu.device
            .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate).value(1))
            .unwrap();
        assert_eq!(waiter.wait_for_present(screen.swapchain, 4, u64::MAX), Ok(()));
    }
}

fn pictures(folder: &Path) -> impl Iterator<Item = Picture> {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files
        .filter(|file| file.extension() == Some("png".as_ref()))
        .map(|file| Picture::load(&file).unwrap())
}

#[test]
fn the_compositor_shows_the_frames_that_vkcube_presents() {
    let weston = Weston::start();
    let frames = tempfile::tempdir().unwrap();
    let mut vkcube = Command::new("vkcube-wayland");
    vkcube
        .args(["--width", "100", "--height", "100"])
        .env("SWIFTLET_CAPTURE", frames.path());
    let _manifest = through_loader(&mut vkcube);
    let _vkcube = Process::start(weston.connect(&mut vkcube));
    // More frames than the driver has buffers, so the compositor's releases have been heard.
    eventually("ten frames", || std::fs::read_dir(frames.path()).unwrap().count() > 10);
    eventually("a presented frame on the screen", || {
        let shots = tempfile::tempdir().unwrap();
        assert!(
            weston
                .connect(&mut Command::new("weston-screenshooter"))
                .current_dir(&shots)
                .status()
                .unwrap()
                .success()
        );
        let screen = pictures(shots.path()).next().unwrap();
        pictures(frames.path()).any(|frame| {
            let middle = &frame.pixels[50 * 100..][..100];
            assert_ne!(middle[0], middle[50], "the cube is in the middle of the frame");
            screen.pixels.windows(100).any(|row| row == middle)
        })
    });
}

#[test]
fn the_compositor_is_supported() {
    let weston = Weston::start();
    let gpu = Gpu::new();
    let window = Window::open(&weston);
    let display = window.connection.backend().display_ptr().cast();
    let wayland = khr::wayland_surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the connection is open.
    assert!(unsafe { wayland.get_physical_device_wayland_presentation_support(gpu.physical, 0, &mut *display) });
}
