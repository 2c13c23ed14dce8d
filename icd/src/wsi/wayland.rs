//! Wayland surfaces, fed with `wl_shm` buffers on an event queue of our own.

use std::ffi::c_void;
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ash::vk;
use device::Result;
use memmap2::MmapMut;
use rustix::event::{PollFd, PollFlags, poll};
use wayland_client::backend::{Backend, ObjectId, WaylandError};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::{wl_buffer, wl_callback, wl_registry, wl_shm, wl_shm_pool, wl_surface};
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle, delegate_noop};

use super::frame::Order;
use super::shared_pixels::shared_pixels;
use super::{Frame, Presenter, Window, lost, registry};
use crate::abi::{Allocator, entry_points};

entry_points! {
    PFN_vkCreateWaylandSurfaceKHR => create_wayland ["VK_KHR_wayland_surface"];
    PFN_vkGetPhysicalDeviceWaylandPresentationSupportKHR => wayland_support ["VK_KHR_wayland_surface"];
}

fn create_wayland(_: vk::Instance, info: &vk::WaylandSurfaceCreateInfoKHR, _: Allocator, out: &mut vk::SurfaceKHR) {
    let display = info.display as usize;
    let surface = info.surface as usize;
    // SAFETY: valid usage: the display and its surface outlive ours.
    *out = registry::create(move || unsafe { WaylandWindow::new(display as _, surface as _) });
}

fn wayland_support(_: vk::PhysicalDevice, _: u32, _: *mut vk::wl_display) -> vk::Bool32 {
    vk::TRUE
}

/// How long a FIFO frame waits for the compositor to want it. A hidden surface is never asked for a frame.
const FRAME_PATIENCE: Duration = Duration::from_millis(100);
/// When the compositor holds this many buffers, a frame waits for one of them.
const MAX_BUFFERS: usize = 4;

#[derive(Clone)]
struct WaylandWindow {
    connection: Connection,
    surface: wl_surface::WlSurface,
    /// Shared by all swapchains, since a compositor frees neither this nor a registry until its client disconnects.
    shm: wl_shm::WlShm,
}

impl WaylandWindow {
    /// # Safety
    /// The pointers must be a `wl_display` and one of its `wl_surface`s, and outlive the result.
    unsafe fn new(display: *mut c_void, surface: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (backend, id) = unsafe {
            (
                Backend::from_foreign_display(display.cast()),
                ObjectId::from_ptr(wl_surface::WlSurface::interface(), surface.cast()),
            )
        };
        let connection = Connection::from_backend(backend);
        let surface = Proxy::from_id(&connection, id.map_err(lost)?).map_err(lost)?;
        let (globals, mut queue) = registry_queue_init(&connection).map_err(lost)?;
        let shm = globals.bind(&queue.handle(), 1..=1, ()).map_err(lost)?;
        let window = Self {
            connection,
            surface,
            shm,
        };
        // Events that are left in a queue keep it alive, so stop the registry's and take the list of formats.
        window.forget(globals.registry());
        queue.roundtrip(&mut State::default()).map_err(lost)?;
        Ok(window)
    }

    /// Frees our side of an object that has no request to destroy it.
    fn forget(&self, proxy: &impl Proxy) {
        let _already_gone = self.connection.backend().destroy_object(&proxy.id());
    }
}

impl Window for WaylandWindow {
    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED
    }

    /// The program may set state on the surface just before presenting, and counts on our commit to apply it.
    fn presents_in_call(&self) -> bool {
        true
    }

    fn presenter(&self, extent: vk::Extent2D, opaque: bool) -> Result<Box<dyn Presenter>> {
        // Without this wait, a program that keeps making swapchains would overrun the socket of a stalled compositor.
        self.connection.roundtrip().map_err(lost)?;
        let queue = self.connection.new_event_queue();
        let format = if opaque {
            wl_shm::Format::Xrgb8888
        } else {
            wl_shm::Format::Argb8888
        };
        Ok(Box::new(WaylandPresenter {
            window: self.clone(),
            queue,
            extent,
            format,
            state: State::default(),
        }))
    }
}

struct Buffer {
    proxy: wl_buffer::WlBuffer,
    pixels: MmapMut,
    /// Whether the compositor may still read it.
    busy: bool,
}

/// What the compositor's events change.
#[derive(Default)]
struct State {
    buffers: Vec<Buffer>,
    /// Our question of when to draw next, until it is answered.
    frame_callback: Option<wl_callback::WlCallback>,
}

impl State {
    fn free_buffer(&self) -> Option<usize> {
        self.buffers.iter().position(|buffer| !buffer.busy)
    }
}

struct WaylandPresenter {
    window: WaylandWindow,
    queue: EventQueue<State>,
    extent: vk::Extent2D,
    format: wl_shm::Format,
    state: State,
}

impl WaylandPresenter {
    /// Handles events until `done` or until any `patience` runs out, reading the socket at least once if need be.
    fn dispatch(&mut self, patience: Option<Duration>, done: impl Fn(&State) -> bool) -> Result<()> {
        let deadline = patience.map(|patience| Instant::now() + patience);
        let mut expired = false;
        loop {
            self.queue.dispatch_pending(&mut self.state).map_err(lost)?;
            if expired || done(&self.state) {
                return Ok(());
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            expired = left == Some(Duration::ZERO);
            // The compositor cannot answer requests that a full socket has held back.
            let awaited = if self.flush()? {
                PollFlags::IN
            } else {
                PollFlags::IN | PollFlags::OUT
            };
            let Some(reader) = self.queue.prepare_read() else {
                continue;
            };
            let socket = reader.connection_fd();
            let timeout = left.and_then(|left| left.try_into().ok());
            if poll(&mut [PollFd::new(&socket, awaited)], timeout.as_ref()) == Ok(1) {
                went_through(reader.read().map(drop))?;
            }
        }
    }

    /// Sends our requests. `false` if the socket had no room for them all.
    fn flush(&self) -> Result<bool> {
        went_through(self.queue.flush())
    }

    /// A buffer that the compositor has finished with, or else a new one.
    fn take_buffer(&mut self) -> Result<usize> {
        // However long the compositor stalls, the surface is lost only when the connection breaks.
        let patience = (self.state.buffers.len() < MAX_BUFFERS).then_some(Duration::ZERO);
        self.dispatch(patience, |state| state.free_buffer().is_some())?;
        if let Some(index) = self.state.free_buffer() {
            return Ok(index);
        }
        let (file, pixels) = shared_pixels(self.extent).map_err(lost)?;
        let width = self.extent.width as i32;
        let height = self.extent.height as i32;
        let index = self.state.buffers.len();
        let pool = self
            .window
            .shm
            .create_pool(file.as_fd(), pixels.len() as i32, &self.queue.handle(), ());
        let proxy = pool.create_buffer(0, width, height, width * 4, self.format, &self.queue.handle(), index);
        pool.destroy();
        self.state.buffers.push(Buffer {
            proxy,
            pixels,
            busy: false,
        });
        Ok(index)
    }
}

/// Whether a use of the socket was done; `false` if it would have blocked.
fn went_through(result: Result<(), WaylandError>) -> Result<bool> {
    match result {
        Err(WaylandError::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        other => other.map(|()| true).map_err(lost),
    }
}

impl Presenter for WaylandPresenter {
    fn show(&mut self, frame: &Frame<'_>) -> Result<()> {
        if matches!(frame.mode, vk::PresentModeKHR::FIFO | vk::PresentModeKHR::FIFO_RELAXED) {
            self.dispatch(Some(FRAME_PATIENCE), |state| state.frame_callback.is_none())?;
            self.state
                .frame_callback
                .get_or_insert_with(|| self.window.surface.frame(&self.queue.handle(), ()));
        }
        let index = self.take_buffer()?;
        let buffer = &mut self.state.buffers[index];
        let surface = &self.window.surface;
        frame.copy(0..frame.extent.height, Order::Bgra, &mut buffer.pixels);
        buffer.busy = true;
        surface.attach(Some(&buffer.proxy), 0, 0);
        if surface.version() >= wl_surface::REQ_DAMAGE_BUFFER_SINCE {
            surface.damage_buffer(
                0,
                frame.changed.start as i32,
                frame.extent.width as i32,
                frame.changed.len() as i32,
            );
        } else {
            surface.damage(0, 0, i32::MAX, i32::MAX);
        }
        surface.commit();
        self.flush().map(drop)
    }
}

impl Drop for WaylandPresenter {
    fn drop(&mut self) {
        self.state.buffers.iter().for_each(|buffer| buffer.proxy.destroy());
        self.state
            .frame_callback
            .iter()
            .for_each(|callback| self.window.forget(callback));
        // Events that are left in a queue keep it alive. A connection that has broken has nothing left to free.
        let _ = self.queue.dispatch_pending(&mut self.state);
        let _ = self.queue.flush();
    }
}

impl Dispatch<wl_buffer::WlBuffer, usize> for State {
    fn event(
        state: &mut Self,
        _: &wl_buffer::WlBuffer,
        _: wl_buffer::Event,
        index: &usize,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        state.buffers[*index].busy = false;
    }
}

impl Dispatch<wl_callback::WlCallback, ()> for State {
    fn event(
        state: &mut Self,
        _: &wl_callback::WlCallback,
        _: wl_callback::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        state.frame_callback = None;
    }
}

impl Dispatch<wl_registry::WlRegistry, GlobalListContents> for State {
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

delegate_noop!(State: ignore wl_shm::WlShm);
delegate_noop!(State: wl_shm_pool::WlShmPool);
