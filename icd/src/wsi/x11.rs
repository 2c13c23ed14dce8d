//! X windows, for xcb and Xlib programs alike, on the program's own connection.
//!
//! Frames go through MIT-SHM where the server can map our memory, and down the socket otherwise. Neither way can wait
//! for a vertical blank, so every present mode shows a frame at once.

use std::ffi::c_void;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, LazyLock};

use ash::vk;
use device::Result;
use libloading::Library;
use memmap2::MmapMut;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{self, ConnectionExt as _, ImageFormat};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use super::frame::Order;
use super::shared_pixels::shared_pixels;
use super::{Frame, Presenter, Window, lost, registry};
use crate::abi::{Allocator, entry_points};

entry_points! {
    PFN_vkCreateXcbSurfaceKHR => create_xcb ["VK_KHR_xcb_surface"];
    PFN_vkCreateXlibSurfaceKHR => create_xlib ["VK_KHR_xlib_surface"];
    PFN_vkGetPhysicalDeviceXcbPresentationSupportKHR => xcb_support ["VK_KHR_xcb_surface"];
    PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR => xlib_support ["VK_KHR_xlib_surface"];
}

fn create_xcb(_: vk::Instance, info: &vk::XcbSurfaceCreateInfoKHR, _: Allocator, out: &mut vk::SurfaceKHR) {
    let connection = info.connection as usize;
    let id = info.window;
    *out = registry::create(move || {
        Ok(XWindow {
            // SAFETY: valid usage: the connection outlives the surface.
            server: unsafe { Server::from_xcb(connection as _) }?,
            id,
        })
    });
}

fn create_xlib(_: vk::Instance, info: &vk::XlibSurfaceCreateInfoKHR, _: Allocator, out: &mut vk::SurfaceKHR) {
    let display = info.dpy as usize;
    let id = info.window as u32;
    *out = registry::create(move || {
        Ok(XWindow {
            // SAFETY: valid usage: the display outlives the surface.
            server: unsafe { Server::from_xlib(display as _) }?,
            id,
        })
    });
}

fn xcb_support(_: vk::PhysicalDevice, _: u32, connection: *mut vk::xcb_connection_t, visual: u32) -> vk::Bool32 {
    // SAFETY: valid usage: the connection is open.
    unsafe { Server::from_xcb(connection) }
        .is_ok_and(|server| server.supports(visual))
        .into()
}

fn xlib_support(_: vk::PhysicalDevice, _: u32, display: *mut vk::Display, visual: vk::VisualID) -> vk::Bool32 {
    // SAFETY: valid usage: the display is open.
    unsafe { Server::from_xlib(display.cast()) }
        .is_ok_and(|server| server.supports(visual))
        .into()
}

/// A program's connection to an X server.
#[derive(Clone)]
struct Server(Arc<XCBConnection>);

impl Server {
    /// # Safety
    /// `connection` must be an `xcb_connection_t` that outlives the result.
    unsafe fn from_xcb(connection: *mut c_void) -> Result<Self> {
        load_libxcb().map_err(lost)?;
        if connection.is_null() {
            return Err(lost("the X connection is null"));
        }
        // SAFETY: the caller's promise; the connection is not closed on drop.
        unsafe { XCBConnection::from_raw_xcb_connection(connection, false) }
            .map(|x| Self(Arc::new(x)))
            .map_err(lost)
    }

    /// # Safety
    /// `display` must be an Xlib `Display` that outlives the result.
    unsafe fn from_xlib(display: *mut c_void) -> Result<Self> {
        type GetConnection = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
        // SAFETY: loading this system library has no side effects.
        static BRIDGE: LazyLock<Result<Library>> =
            LazyLock::new(|| unsafe { Library::new("libX11-xcb.so.1") }.map_err(lost));
        let bridge = BRIDGE.as_ref().map_err(Clone::clone)?;
        // SAFETY: that is the function's signature, and the display owns the connection.
        unsafe {
            Self::from_xcb(bridge.get::<GetConnection>(b"XGetXCBConnection").map_err(lost)?(
                display,
            ))
        }
    }

    /// Whether a visual's pixels are blue, green, red and one more byte.
    fn supports(&self, visual: xproto::Visualid) -> bool {
        let depths = self.0.setup().roots.iter().flat_map(|screen| &screen.allowed_depths);
        let mut visuals = depths
            .filter(|depth| matches!(depth.depth, 24 | 32))
            .flat_map(|depth| &depth.visuals);
        visuals.any(|each| each.visual_id == visual && (each.red_mask, each.blue_mask) == (0xff_0000, 0xff))
    }

    /// Exchanges requests and replies with the server. All use of the socket goes through here.
    ///
    /// Whoever reads the socket also moves the program's events into xcb's queue, where a thread that sleeps in `poll`
    /// does not see them. So the last request is one whose reply we leave unread: it wakes that thread.
    fn talk<T>(&self, exchange: impl FnOnce(&XCBConnection) -> T) -> T {
        let result = exchange(&self.0);
        if let Ok(request) = self.0.get_input_focus() {
            request.discard_reply_and_errors();
        }
        // A connection that has broken wakes its sleepers by itself.
        let _ = self.0.flush();
        result
    }
}

/// Has the server map a frame's worth of our memory, if it can.
fn share(x: &XCBConnection, extent: vk::Extent2D) -> Option<(shm::Seg, MmapMut)> {
    // Sending a file descriptor down any other kind of socket would close the program's connection.
    UnixStream::from(x.as_fd().try_clone_to_owned().ok()?)
        .local_addr()
        .ok()?;
    let version = x.shm_query_version().ok()?.reply().ok()?;
    if (version.major_version, version.minor_version) < (1, 2) {
        return None;
    }
    let segment = x.generate_id().ok()?;
    let (file, pixels) = shared_pixels(extent).ok()?;
    x.shm_attach_fd(segment, file, true).ok()?.check().ok()?;
    Some((segment, pixels))
}

#[derive(Clone)]
struct XWindow {
    server: Server,
    id: xproto::Window,
}

impl XWindow {
    fn geometry(&self) -> Result<xproto::GetGeometryReply> {
        self.server
            .talk(|x| x.get_geometry(self.id).map_err(lost)?.reply().map_err(lost))
    }
}

impl Window for XWindow {
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        self.geometry().map(|size| {
            Some(vk::Extent2D {
                width: size.width.into(),
                height: size.height.into(),
            })
        })
    }

    fn is_supported(&self) -> Result<bool> {
        let attributes = self
            .server
            .talk(|x| x.get_window_attributes(self.id).map_err(lost)?.reply().map_err(lost))?;
        Ok(self.server.supports(attributes.visual))
    }

    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT
    }

    fn presenter(&self, extent: vk::Extent2D, _: bool) -> Result<Box<dyn Presenter>> {
        let depth = self.geometry()?.depth;
        self.server.talk(|x| {
            let context = x.generate_id().map_err(lost)?;
            let quiet = xproto::CreateGCAux::new().graphics_exposures(0);
            x.create_gc(context, self.id, &quiet)
                .map_err(lost)?
                .check()
                .map_err(lost)?;
            Ok(Box::new(XPresenter {
                window: self.clone(),
                depth,
                context,
                shared: share(x, extent),
            }) as _)
        })
    }
}

struct XPresenter {
    window: XWindow,
    depth: u8,
    context: xproto::Gcontext,
    shared: Option<(shm::Seg, MmapMut)>,
}

impl XPresenter {
    fn put(&mut self, x: &XCBConnection, frame: &Frame<'_>) -> Result<()> {
        const REQUEST_HEADER: usize = 32;
        let window = self.window.id;
        let width = frame.extent.width as u16;
        let depth = self.depth;
        let context = self.context;
        let format = ImageFormat::Z_PIXMAP;
        if let Some((segment, pixels)) = &mut self.shared {
            frame.copy(frame.changed.clone(), Order::Bgra, pixels);
            let top = frame.changed.start as i16;
            let rows = frame.changed.len() as u16;
            let format = format.into();
            let put = x.shm_put_image(
                window, context, width, rows, 0, 0, width, rows, 0, top, depth, format, false, *segment, 0,
            );
            // The round trip also tells that the server has finished reading.
            return put.map_err(lost)?.check().map_err(lost);
        }
        let band = ((x.maximum_request_bytes() - REQUEST_HEADER) / frame.row_bytes()).max(1);
        for top in frame.changed.clone().step_by(band) {
            let rows = top..frame.changed.end.min(top + band as u32);
            let mut pixels = vec![0; rows.len() * frame.row_bytes()];
            frame.copy(rows.clone(), Order::Bgra, &mut pixels);
            let put = x.put_image(
                format,
                window,
                context,
                width,
                rows.len() as u16,
                0,
                top as i16,
                0,
                depth,
                &pixels,
            );
            put.map_err(lost)?.check().map_err(lost)?;
        }
        Ok(())
    }
}

impl Presenter for XPresenter {
    fn show(&mut self, frame: &Frame<'_>) -> Result<()> {
        self.window.server.clone().talk(|x| self.put(x, frame))
    }
}

impl Drop for XPresenter {
    fn drop(&mut self) {
        self.window.server.talk(|x| {
            let detach = self.shared.as_ref().map(|(segment, _)| x.shm_detach(*segment));
            detach
                .into_iter()
                .chain([x.free_gc(self.context)])
                .flatten()
                .for_each(|request| request.ignore_error());
        });
    }
}
