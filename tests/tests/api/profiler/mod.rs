//! `SWIFTLET_TRACE` and `SWIFTLET_REPORT`.

mod counts;
mod files;
mod page;
mod trace;

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use ash::ext::debug_utils;
use serde_json::{Value, json};
use swiftlet_tests::*;
use tempfile::TempDir;

/// A name that would break out of HTML, JSON or a line of a log.
const ODD_NAME: &CStr = c"</style></bdi><img id=planted src=x>\"\\\n&amp; \u{e9}";

/// What a profiled process has left behind.
pub struct Profiled {
    folder: TempDir,
}

impl Profiled {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The file of counts.
    pub fn counts(&self) -> Value {
        read_json(&self.path("report.counts.json"))
    }

    /// The slices of the trace that have a category.
    pub fn slices(&self, category: &str) -> Vec<Value> {
        let events: Vec<Value> = serde_json::from_str(&self.text("trace.json")).unwrap();
        events.into_iter().filter(|event| event["cat"] == category).collect()
    }
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Runs `body` in a new process that makes a trace and a report.
pub fn profiled(body: impl Fn()) -> Profiled {
    profiled_with(&[], body)
}

/// As [`profiled`], with more settings.
fn profiled_with(settings: &[(&str, &str)], body: impl Fn()) -> Profiled {
    let profiled = Profiled { folder: folder(&body) };
    let [trace, report] = ["trace.json", "report.html"].map(|name| profiled.path(name).display().to_string());
    let files = [("SWIFTLET_TRACE", &*trace), ("SWIFTLET_REPORT", &*report)];
    assert_eq!(child(&[settings, &files].concat(), body).stderr, "");
    profiled
}

/// A folder for the files of children that run `body`. A child runs that at once, and makes no folder.
fn folder(body: impl Fn()) -> TempDir {
    if is_child() {
        child(&[], body);
    }
    tempfile::tempdir().unwrap()
}

/// Counts without those that are zero.
fn nonzero(counts: &Value) -> Value {
    let mut counts = counts.clone();
    counts.as_object_mut().unwrap().retain(|_, count| *count != 0);
    counts
}

/// Records commands inside a debug label.
fn labelled(gpu: &Gpu, cmd: &Cmd<'_>, name: &CStr, record: impl FnOnce()) {
    let utils = gpu.extension(debug_utils::Device::new);
    // SAFETY: the command buffer is recording.
    unsafe { utils.cmd_begin_debug_utils_label(cmd.raw, &vk::DebugUtilsLabelEXT::default().label_name(name)) };
    record();
    // SAFETY: as above, and the label is open.
    unsafe { utils.cmd_end_debug_utils_label(cmd.raw) };
}

/// Dispatches some workgroups of 8 invocations.
fn dispatch(gpu: &Gpu, workgroups: u32) {
    let shader = comp(
        "layout(local_size_x = 8) in; layout(binding = 0) buffer Tally { uint n; }; void main() { atomicAdd(n, 1); }",
    );
    gpu.run_compute(&shader, &[gpu.zeroed(4).storage()], [workgroups, 1, 1]);
}

/// Draws to 128 × 96 pixels: red all over, the same again behind that, and on the left quarter a green that takes
/// `rounds` of arithmetic.
fn draw_scene(gpu: &Gpu, rounds: u32) {
    let colour = gpu.image(vk::Format::R8G8B8A8_UNORM, 128, 96);
    let pass = Pass::new(&[colour]).depth(gpu.image(vk::Format::D32_SFLOAT, 128, 96));
    let red = frag("layout(location = 0) out vec4 c; void main() { c = vec4(1, 0, 0, 1); }");
    let plain = gpu.graphics(&Graphics::new(&pass, &[&fullscreen(), &red]), gpu.bindings(&[]));
    gpu.name(plain, ODD_NAME);

    let green = frag(
        "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 c;
        layout(constant_id = 0) const int rounds = 0;
        float churn(float x) { for (int i = 0; i < rounds; i++) x = sin(x + uv.y); return x; }
        void main() { c = vec4(0, 2 + churn(uv.x), 0, 1); }",
    );
    let mut state = Graphics::new(&pass, &[&fullscreen(), &green.constant(0, rounds)]);
    state.scissors[0].extent.width = 32;
    state.depth_stencil.depth_test_enable = vk::FALSE;
    let costly = gpu.graphics(&state, gpu.bindings(&[]));

    gpu.submit(|cmd| {
        labelled(gpu, cmd, c"scene", || {
            cmd.render(&pass, || {
                labelled(gpu, cmd, ODD_NAME, || cmd.bind(plain).draw(3, 2));
                cmd.bind(costly).draw(3, 1);
            });
        });
    });
}
