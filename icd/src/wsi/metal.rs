//! `VK_EXT_metal_surface`: frames are copied into the drawables of the program's `CAMetalLayer`.

use ash::vk;
use device::Result;

use super::frame::Order;
use super::objective_c::{Id, Runtime, send};
use super::{Frame, Presenter, Window, lost, registry};
use crate::abi::{Allocator, entry_points};

entry_points! {
    PFN_vkCreateMetalSurfaceEXT => create ["VK_EXT_metal_surface"];
}

/// `MTLPixelFormatBGRA8Unorm`.
const BGRA8: usize = 80;

/// `CGSize`.
#[repr(C)]
struct Size {
    width: f64,
    height: f64,
}

/// `CGRect`.
#[repr(C)]
struct Rectangle {
    origin: [f64; 2],
    size: Size,
}

/// `MTLRegion`.
#[repr(C)]
struct Region {
    origin: [usize; 3],
    size: [usize; 3],
}

fn create(_: vk::Instance, info: &vk::MetalSurfaceCreateInfoEXT, _: Allocator, out: &mut vk::SurfaceKHR) {
    let address = info.p_layer as usize;
    *out = registry::create(move || {
        let runtime = Runtime::get()?;
        Ok(Layer { runtime, address })
    });
}

/// A `CAMetalLayer`. Valid usage keeps it alive for as long as its surface.
#[derive(Clone, Copy)]
struct Layer {
    runtime: &'static Runtime,
    address: usize,
}

impl Window for Layer {
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        let (runtime, layer) = (self.runtime, self.address as Id);
        // SAFETY: the layer is alive, and these are properties of every layer.
        let (bounds, scale) = unsafe {
            (
                send!(runtime, layer, c"bounds", [] -> Rectangle),
                send!(runtime, layer, c"contentsScale", [] -> f64),
            )
        };
        Ok(Some(vk::Extent2D {
            width: (bounds.size.width * scale).round() as u32,
            height: (bounds.size.height * scale).round() as u32,
        }))
    }

    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED
    }

    fn presenter(&self, extent: vk::Extent2D, opaque: bool) -> Result<Box<dyn Presenter>> {
        let (runtime, layer) = (self.runtime, self.address as Id);
        let size = Size {
            width: extent.width.into(),
            height: extent.height.into(),
        };
        let is_only_drawn_to = false;
        // SAFETY: the layer is alive, and these are properties of a `CAMetalLayer`.
        runtime.with_pool(|| unsafe {
            if send!(runtime, layer, c"device", [] -> Id).is_null() {
                let device = send!(runtime, layer, c"preferredDevice", [] -> Id);
                if device.is_null() {
                    return Err(lost("this machine has no Metal device to show a layer with"));
                }
                send!(runtime, layer, c"setDevice:", [device: Id] -> ());
            }
            send!(runtime, layer, c"setPixelFormat:", [BGRA8: usize] -> ());
            send!(runtime, layer, c"setFramebufferOnly:", [is_only_drawn_to: bool] -> ());
            send!(runtime, layer, c"setDrawableSize:", [size: Size] -> ());
            send!(runtime, layer, c"setOpaque:", [opaque: bool] -> ());
            Ok(())
        })?;
        Ok(Box::new(LayerPresenter {
            layer: *self,
            pixels: Vec::new(),
        }))
    }
}

struct LayerPresenter {
    layer: Layer,
    /// The frame, packed.
    pixels: Vec<u8>,
}

impl Presenter for LayerPresenter {
    fn show(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (runtime, layer) = (self.layer.runtime, self.layer.address as Id);
        let pitch = frame.row_bytes();
        // Drawables take turns, so the next one lacks even the rows that have not changed.
        self.pixels.resize(frame.extent.height as usize * pitch, 0);
        frame.copy(0..frame.extent.height, Order::Bgra, &mut self.pixels);
        let pixels = self.pixels.as_ptr();
        let waits_for_display = !matches!(frame.mode, vk::PresentModeKHR::MAILBOX | vk::PresentModeKHR::IMMEDIATE);
        // SAFETY: the layer is alive, and the pool keeps its drawable so. The region is within both the texture and
        // the pixels.
        runtime.with_pool(|| unsafe {
            send!(runtime, layer, c"setDisplaySyncEnabled:", [waits_for_display: bool] -> ());
            let drawable = send!(runtime, layer, c"nextDrawable", [] -> Id);
            // A layer that nobody sees may have none to give.
            if drawable.is_null() {
                return;
            }
            let texture = send!(runtime, drawable, c"texture", [] -> Id);
            let width = send!(runtime, texture, c"width", [] -> usize).min(frame.extent.width as usize);
            let height = send!(runtime, texture, c"height", [] -> usize).min(frame.extent.height as usize);
            let region = Region {
                origin: [0; 3],
                size: [width, height, 1],
            };
            let level = 0;
            send!(
                runtime, texture, c"replaceRegion:mipmapLevel:withBytes:bytesPerRow:",
                [region: Region, level: usize, pixels: *const u8, pitch: usize] -> ()
            );
            send!(runtime, drawable, c"present", [] -> ());
        });
        Ok(())
    }
}
