//! Runs a workload on Embree 3, Intel's library of ray tracing kernels, on one thread.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use anyhow::{Context, Result};
use libloading::Library;

use super::workload::{Ray, Task, Workload};

type Handle = *mut c_void;

/// The constants of Embree's API that are used here.
const GEOMETRY_TRIANGLES: u32 = 0;
const GEOMETRY_INSTANCE: u32 = 121;
const BUFFER_INDEX: u32 = 0;
const BUFFER_VERTEX: u32 = 1;
const FORMAT_UINT3: u32 = 0x5003;
const FORMAT_FLOAT3: u32 = 0x9003;
const FORMAT_ROWS_3X4: u32 = 0x9134;
const QUALITY_LOW: u32 = 0;
const QUALITY_MEDIUM: u32 = 1;
const SCENE_DYNAMIC: u32 = 1;
const CONTEXT_COHERENT: u32 = 1;
const NO_ID: u32 = u32::MAX;

/// `RTCIntersectContext`.
#[repr(C)]
struct Tracing {
    flags: u32,
    filter: Handle,
    instance: u32,
}

/// `RTCRayHit`, or with more lanes `RTCRayHit8`: the twelve words of a ray and the eight of its hit.
#[repr(C, align(32))]
struct RayHit<const LANES: usize>([[u32; LANES]; 20]);

impl<const LANES: usize> RayHit<LANES> {
    const T_FAR: usize = 8;
    const MASK: usize = 9;
    const GEOMETRY: usize = 18;

    fn new(rays: &[Ray; LANES]) -> Self {
        let mut rows = [[0; LANES]; 20];
        for (lane, ray) in rays.iter().enumerate() {
            let words: [u32; 8] = bytemuck::cast(*ray);
            (0..7).for_each(|row| rows[row][lane] = words[row]);
            rows[Self::T_FAR][lane] = ray.t_max.to_bits();
        }
        rows[Self::MASK] = [u32::MAX; LANES];
        rows[Self::GEOMETRY] = [NO_ID; LANES];
        Self(rows)
    }

    /// As `rays.comp` gives them. Embree marks a ray that is occluded with minus infinity.
    fn distances(&self) -> [f32; LANES] {
        self.0[Self::T_FAR].map(|bits| f32::from_bits(bits).max(0.0))
    }
}

/// Calls a function of the library, given the types of its arguments and its result.
macro_rules! call {
    ($embree:expr, $name:literal ($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {
        $embree.function::<unsafe extern "C" fn($($type),*) $(-> $result)?>($name)($($argument),*)
    };
}

/// A workload in Embree's scenes. They last until the process ends.
pub struct Embree<'w> {
    library: &'static Library,
    workload: &'w Workload,
    mesh: Handle,
    bottom: Handle,
    top: Handle,
}

impl<'w> Embree<'w> {
    /// Loads the library, and builds the workload's scenes.
    pub fn new(workload: &'w Workload) -> Result<Self> {
        // SAFETY: loading Embree runs no code that harms the process.
        let library = unsafe { Library::new("libembree3.so.3") }.context("Embree 3 (libembree3-3) is missing")?;
        let mut embree = Embree {
            library: Box::leak(Box::new(library)),
            workload,
            mesh: null_mut(),
            bottom: null_mut(),
            top: null_mut(),
        };
        // SAFETY: these are the functions' types, and each handle is one that Embree has just made.
        unsafe {
            let device = call!(embree, c"rtcNewDevice"(c"threads=1".as_ptr() => *const _) -> Handle);
            [embree.bottom, embree.top] = [(); 2].map(|()| call!(embree, c"rtcNewScene"(device => Handle) -> Handle));
            embree.add_mesh(device);
            embree.build();
            embree.add_instances(device);
        }
        Ok(embree)
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function.
    unsafe fn function<F: Copy>(&self, name: &CStr) -> F {
        // SAFETY: the caller's promise, and the library is never unloaded.
        *unsafe { self.library.get(name.to_bytes_with_nul()) }.expect("Embree 3 has the function")
    }

    /// # Safety
    /// The device must be that of the scenes.
    unsafe fn add_mesh(&mut self, device: Handle) {
        let is_fast = self.workload.task == Task::BuildFast;
        let quality = if is_fast { QUALITY_LOW } else { QUALITY_MEDIUM };
        let vertices: &[[u32; 3]] = bytemuck::cast_slice(&self.workload.vertices);
        let buffers = [
            (BUFFER_VERTEX, FORMAT_FLOAT3, vertices),
            (BUFFER_INDEX, FORMAT_UINT3, &self.workload.triangles),
        ];
        // SAFETY: these are the functions' types, and each new buffer has room for its items.
        unsafe {
            self.mesh = call!(self, c"rtcNewGeometry"(device => Handle, GEOMETRY_TRIANGLES => u32) -> Handle);
            for (kind, format, items) in buffers {
                let buffer = call!(self, c"rtcSetNewGeometryBuffer"(
                    self.mesh => Handle, kind => u32, 0 => u32, format => u32, 12 => usize, items.len() => usize
                ) -> *mut [u32; 3]);
                buffer.copy_from(items.as_ptr(), items.len());
            }
            call!(self, c"rtcSetGeometryBuildQuality"(self.mesh => Handle, quality => u32));
            call!(self, c"rtcSetSceneBuildQuality"(self.bottom => Handle, quality => u32));
            // With this flag it keeps its memory from one build to the next, as a Vulkan program does.
            if matches!(self.workload.task, Task::BuildFast | Task::BuildWell) {
                call!(self, c"rtcSetSceneFlags"(self.bottom => Handle, SCENE_DYNAMIC => u32));
            }
            call!(self, c"rtcAttachGeometry"(self.bottom => Handle, self.mesh => Handle));
        }
    }

    /// # Safety
    /// The device must be that of the scenes.
    unsafe fn add_instances(&self, device: Handle) {
        // SAFETY: these are the functions' types, and a transform has twelve floats.
        unsafe {
            for transform in &self.workload.transforms {
                let instance = call!(self, c"rtcNewGeometry"(device => Handle, GEOMETRY_INSTANCE => u32) -> Handle);
                call!(self, c"rtcSetGeometryInstancedScene"(instance => Handle, self.bottom => Handle));
                call!(self, c"rtcSetGeometryTransform"(
                    instance => Handle, 0 => u32, FORMAT_ROWS_3X4 => u32, transform.as_ptr() => *const f32
                ));
                call!(self, c"rtcCommitGeometry"(instance => Handle));
                call!(self, c"rtcAttachGeometry"(self.top => Handle, instance => Handle));
            }
            call!(self, c"rtcCommitScene"(self.top => Handle));
        }
    }

    /// Builds the mesh's scene anew.
    pub fn build(&self) {
        // SAFETY: these are the functions' types, and the mesh has both buffers.
        unsafe {
            for kind in [BUFFER_VERTEX, BUFFER_INDEX] {
                call!(self, c"rtcUpdateGeometryBuffer"(self.mesh => Handle, kind => u32, 0 => u32));
            }
            call!(self, c"rtcCommitGeometry"(self.mesh => Handle));
            call!(self, c"rtcCommitScene"(self.bottom => Handle));
        }
    }

    fn trace<const LANES: usize>(&self, flags: u32, trace: impl Fn(&mut Tracing, &mut RayHit<LANES>)) -> Vec<f32> {
        let mut tracing = Tracing {
            flags,
            filter: null_mut(),
            instance: NO_ID,
        };
        let distances = |rays| {
            let mut hits = RayHit::new(rays);
            trace(&mut tracing, &mut hits);
            hits.distances()
        };
        let groups: Vec<_> = self.workload.rays.as_chunks().0.iter().map(distances).collect();
        groups.into_flattened()
    }

    /// Traces the rays one at a time.
    pub fn trace_singly(&self) -> Vec<f32> {
        let name = if self.workload.task == Task::Occlude {
            c"rtcOccluded1"
        } else {
            c"rtcIntersect1"
        };
        // SAFETY: this is the type of both functions, and the scene is built.
        unsafe {
            let trace: unsafe extern "C" fn(Handle, &mut Tracing, &mut RayHit<1>) = self.function(name);
            self.trace(0, |tracing, hits| trace(self.top, tracing, hits))
        }
    }

    /// Traces the rays eight at a time, and tells Embree whether to expect them to be coherent.
    pub fn trace_packets(&self, are_coherent: bool) -> Vec<f32> {
        #[repr(C, align(32))]
        struct Valid([i32; 8]);
        let name = if self.workload.task == Task::Occlude {
            c"rtcOccluded8"
        } else {
            c"rtcIntersect8"
        };
        let flags = if are_coherent { CONTEXT_COHERENT } else { 0 };
        // SAFETY: this is the type of both functions, and the scene is built.
        unsafe {
            let trace: unsafe extern "C" fn(&Valid, Handle, &mut Tracing, &mut RayHit<8>) = self.function(name);
            self.trace(flags, |tracing, hits| trace(&Valid([-1; 8]), self.top, tracing, hits))
        }
    }
}
