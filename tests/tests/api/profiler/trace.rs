//! The trace.

use super::*;

/// The start and the end of a slice, in nanoseconds.
fn span(slice: &Value) -> [u64; 2] {
    let [start, length] = ["ts", "dur"].map(|field| (slice[field].as_f64().unwrap() * 1e3).round() as u64);
    [start, start + length]
}

fn is_inside(inner: &Value, outer: &Value) -> bool {
    span(outer)[0] <= span(inner)[0] && span(inner)[1] <= span(outer)[1]
}

#[test]
fn slices_nest_and_keep_their_names() {
    let profiled = profiled(|| draw_scene(&Gpu::new(), 1));
    let names = |slices: &[Value]| Value::from_iter(slices.iter().map(|slice| slice["name"].clone()));
    let [passes, pipelines, labels] = ["pass", "pipeline", "label"].map(|category| profiled.slices(category));
    let odd_name = ODD_NAME.to_str().unwrap();
    let costly = format!("Graphics {}", profiled.counts()["pipelines"][2]["id"].as_str().unwrap());
    assert_eq!(names(&passes), json!(["Pass 1: scene"]));
    assert_eq!(names(&labels), json!(["scene", odd_name]));
    assert_eq!(
        names(&pipelines),
        json!(["Clearing, loading, resolving and storing", odd_name, costly])
    );

    let pass = &passes[0];
    assert!(is_inside(pass, profiled.slices("submission").last().unwrap()));
    assert!(
        pipelines
            .iter()
            .all(|slice| is_inside(slice, pass) && slice["tid"] == pass["tid"])
    );
    assert!(pipelines.is_sorted_by(|a, b| span(a)[1] == span(b)[0]));
    assert_eq!([span(&labels[0]), span(&labels[1])], [span(pass), span(&pipelines[1])]);
    let work = |slice: &Value| slice["args"]["work_ns"].as_u64().unwrap();
    assert_eq!(pipelines.iter().map(work).sum::<u64>(), work(pass));
    assert_eq!(pipelines[2]["args"]["fragments"], 32 * 96);

    let compiled = profiled.slices("compile");
    for (phase, times) in [("read ", 3), ("optimise ", 3), ("pixel ", 2)] {
        let of_phase = compiled
            .iter()
            .filter(|slice| slice["name"].as_str().unwrap().starts_with(phase));
        assert_eq!(of_phase.count(), times, "{phase}");
    }
}

#[test]
fn a_shader_is_charged_for_optimising_however_soon_its_device_goes() {
    const SHADERS: u32 = 20;
    let profiled = profiled(|| {
        for value in 0..SHADERS {
            let gpu = Gpu::new();
            let shader = comp(
                "layout(constant_id = 0) const uint value = 0; layout(binding = 0) buffer Out { uint n; };
                void main() { n = value; }",
            );
            gpu.run_compute(&shader.constant(0, value), &[gpu.zeroed(4).storage()], [1, 1, 1]);
        }
    });
    let compiled = profiled.slices("compile");
    let names = compiled.iter().map(|slice| slice["name"].as_str().unwrap());
    assert_eq!(
        names.filter(|name| name.starts_with("optimise ")).count(),
        SHADERS as usize
    );
}
