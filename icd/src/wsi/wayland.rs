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

use super::frame::{Order, shared_pixels};
use super::{Frame, Presenter, Window, lost};

/// How long a FIFO frame waits for the compositor to want it. A hidden surface is never asked for a frame.
const FRAME_PATIENCE: Duration = Duration::from_millis(100);
/// How long a frame waits for a buffer when the compositor holds [`MAX_BUFFERS`].
const BUFFER_PATIENCE: Duration = Duration::from_secs(10);
const MAX_BUFFERS: usize = 4;

#[derive(Clone)]
pub struct WaylandWindow {
    connection: Connection,
    surface: wl_surface::WlSurface,
}

impl WaylandWindow {
    /// # Safety
    /// The pointers must be a `wl_display` and one of its `wl_surface`s, and outlive the result.
    pub unsafe fn new(display: *mut c_void, surface: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (backend, id) = unsafe {
            (
                Backend::from_foreign_display(display.cast()),
                ObjectId::from_ptr(wl_surface::WlSurface::interface(), surface.cast()),
            )
        };
        let connection = Connection::from_backend(backend);
        Ok(Self { surface: Proxy::from_id(&connection, id.map_err(lost)?).map_err(lost)?, connection })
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
        let (globals, queue) = registry_queue_init(&self.connection).map_err(lost)?;
        let shm = globals.bind(&queue.handle(), 1..=1, ()).map_err(lost)?;
        let format = if opaque { wl_shm::Format::Xrgb8888 } else { wl_shm::Format::Argb8888 };
        Ok(Box::new(WaylandPresenter { window: self.clone(), queue, shm, extent, format, state: State::default() }))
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
    /// Whether we have asked when to draw next, and have had no answer.
    awaiting_frame: bool,
}

impl State {
    fn free_buffer(&self) -> Option<usize> {
        self.buffers.iter().position(|buffer| !buffer.busy)
    }
}

struct WaylandPresenter {
    window: WaylandWindow,
    queue: EventQueue<State>,
    shm: wl_shm::WlShm,
    extent: vk::Extent2D,
    format: wl_shm::Format,
    state: State,
}

impl WaylandPresenter {
    /// Handles events until `done` or until `patience` runs out, reading the socket at least once if need be.
    fn dispatch(&mut self, patience: Duration, done: impl Fn(&State) -> bool) -> Result<()> {
        let deadline = Instant::now() + patience;
        let mut expired = false;
        loop {
            self.queue.dispatch_pending(&mut self.state).map_err(lost)?;
            if expired || done(&self.state) {
                return Ok(());
            }
            let left = deadline.saturating_duration_since(Instant::now());
            expired = left.is_zero();
            self.flush()?;
            let Some(reader) = self.queue.prepare_read() else { continue };
            let socket = reader.connection_fd();
            if poll(&mut [PollFd::new(&socket, PollFlags::IN)], left.try_into().ok().as_ref()) == Ok(1) {
                unless_would_block(reader.read().map(drop))?;
            }
        }
    }

    fn flush(&self) -> Result<()> {
        unless_would_block(self.queue.flush())
    }

    /// A buffer that the compositor has finished with, or else a new one.
    fn take_buffer(&mut self) -> Result<usize> {
        let full = self.state.buffers.len() == MAX_BUFFERS;
        self.dispatch(if full { BUFFER_PATIENCE } else { Duration::ZERO }, |state| state.free_buffer().is_some())?;
        match self.state.free_buffer() {
            Some(index) => return Ok(index),
            None if full => return Err(lost("the compositor releases no buffer")),
            None => {}
        }
        let (file, pixels) = shared_pixels(self.extent).map_err(lost)?;
        let (width, height, index) = (self.extent.width as i32, self.extent.height as i32, self.state.buffers.len());
        let pool = self.shm.create_pool(file.as_fd(), pixels.len() as i32, &self.queue.handle(), ());
        let proxy = pool.create_buffer(0, width, height, width * 4, self.format, &self.queue.handle(), index);
        pool.destroy();
        self.state.buffers.push(Buffer { proxy, pixels, busy: false });
        Ok(index)
    }
}

fn unless_would_block(result: Result<(), WaylandError>) -> Result<()> {
    match result {
        Err(WaylandError::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(()),
        other => other.map_err(lost),
    }
}

impl Presenter for WaylandPresenter {
    fn show(&mut self, frame: &Frame<'_>) -> Result<()> {
        if matches!(frame.mode, vk::PresentModeKHR::FIFO | vk::PresentModeKHR::FIFO_RELAXED) {
            self.dispatch(FRAME_PATIENCE, |state| !state.awaiting_frame)?;
            if !std::mem::replace(&mut self.state.awaiting_frame, true) {
                self.window.surface.frame(&self.queue.handle(), ());
            }
        }
        let index = self.take_buffer()?;
        let (buffer, surface) = (&mut self.state.buffers[index], &self.window.surface);
        frame.copy(0..frame.extent.height, Order::Bgra, &mut buffer.pixels);
        buffer.busy = true;
        surface.attach(Some(&buffer.proxy), 0, 0);
        if surface.version() >= wl_surface::REQ_DAMAGE_BUFFER_SINCE {
            surface.damage_buffer(0, frame.changed.start as i32, frame.extent.width as i32, frame.changed.len() as i32);
        } else {
            surface.damage(0, 0, i32::MAX, i32::MAX);
        }
        surface.commit();
        self.flush()
    }
}

impl Drop for WaylandPresenter {
    fn drop(&mut self) {
        self.state.buffers.iter().for_each(|buffer| buffer.proxy.destroy());
        // A connection that has broken has nothing left to free.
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
        state.awaiting_frame = false;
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
