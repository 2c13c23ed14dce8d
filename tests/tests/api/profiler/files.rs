//! Which files are written, and when.

use std::time::{Duration, Instant};

use super::*;

/// The workgroups in each file of counts in a folder, by the file's name without any process's number.
fn workgroups_by_file(folder: &Path) -> Vec<(String, u64)> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let counts = paths.filter(|path| path.to_str().unwrap().ends_with(".counts.json"));
    let row = |path: PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        let workgroups = read_json(&path)["total"]["workgroups"].as_u64().unwrap();
        (name.replace(char::is_numeric, ""), workgroups)
    };
    let mut rows = Vec::from_iter(counts.map(row));
    rows.sort_by_key(|&(_, workgroups)| workgroups);
    rows
}

#[test]
fn the_devices_of_a_process_share_a_profile_even_if_one_is_never_destroyed() {
    let profiled = profiled(|| {
        dispatch(&Gpu::new(), 1);
        let leaked = Box::leak(Box::new(Gpu::new()));
        dispatch(leaked, 2);
        dispatch(&Gpu::new(), 4);
        dispatch(leaked, 8);
    });
    assert_eq!(
        workgroups_by_file(profiled.folder.path()),
        [("report.counts.json".into(), 15)]
    );
    assert_eq!(profiled.slices("pipeline").len(), 4);
}

#[test]
fn each_process_that_works_gets_files_of_its_own() {
    let body = || {
        let gpu = Gpu::new();
        // Compiling and submitting alone are no work.
        gpu.compute(&comp("void main() {}"), gpu.bindings(&[]));
        gpu.submit(|_| {});
        if let Ok(workgroups) = std::env::var("TEST_WORKGROUPS").unwrap().parse() {
            dispatch(&gpu, workgroups);
        }
    };
    let folder = folder(body);
    let report = folder.path().join("report.html").display().to_string();
    let settings = ["none", "1", "none", "2"].map(|work| [("SWIFTLET_REPORT", &*report), ("TEST_WORKGROUPS", work)]);
    let outputs = children(&settings.each_ref().map(|settings| &settings[..]), body);
    assert_eq!(
        workgroups_by_file(folder.path()),
        [("report.counts.json".into(), 1), ("report..counts.json".into(), 2)]
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 4);
    let warned = outputs
        .iter()
        .map(|output| output.stderr.contains("report.html\" exists, so"));
    assert!(warned.eq([false, false, false, true]), "{outputs:?}");
}

#[test]
fn the_files_catch_up_while_a_program_runs_so_it_may_be_killed() {
    profiled(|| {
        let gpu = Gpu::new();
        let [trace, report] = ["SWIFTLET_TRACE", "SWIFTLET_REPORT"].map(|name| std::env::var_os(name).unwrap());
        let folder = Path::new(&report).parent().unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        for total in 1..=3 {
            dispatch(&gpu, 1);
            while workgroups_by_file(folder) != [("report.counts.json".into(), total)] {
                assert!(Instant::now() < deadline, "the counts never came to {total}");
                std::thread::sleep(Duration::from_millis(10));
            }
            let events = read_json(Path::new(&trace));
            let dispatches = events
                .as_array()
                .unwrap()
                .iter()
                .filter(|event| event["cat"] == "pipeline");
            assert_eq!(dispatches.count() as u64, total);
        }
    });
}

#[test]
fn a_reader_that_has_the_report_open_costs_no_counts() {
    let profiled = profiled(|| {
        dispatch(&Gpu::new(), 1);
        let gpu = Gpu::new();
        let reader = std::fs::File::open(std::env::var_os("SWIFTLET_REPORT").unwrap()).unwrap();
        dispatch(&gpu, 2);
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(200));
            drop(reader);
        });
    });
    assert_eq!(
        workgroups_by_file(profiled.folder.path()),
        [("report.counts.json".into(), 3)]
    );
}

#[test]
fn a_file_that_cannot_be_written_is_refused_by_name() {
    let body = || {
        let entry = &Driver::under_test().entry;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: the descriptions outlive the calls.
        let device = unsafe {
            let instance = entry.create_instance(&Default::default(), None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            instance.create_device(
                physical,
                &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                None,
            )
        };
        assert_eq!(device.err(), Some(vk::Result::ERROR_INITIALIZATION_FAILED));
    };
    let folder = folder(body);
    for (variable, path, cause) in [
        ("SWIFTLET_TRACE", folder.path().join("missing/trace.json"), "not found"),
        ("SWIFTLET_REPORT", folder.path().into(), "not a regular file"),
    ] {
        let stderr = child(&[(variable, path.to_str().unwrap())], body).stderr;
        assert!(
            stderr.contains(&format!("{variable} is {path:?}")) && stderr.contains(cause),
            "{stderr}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_routine_is_named_for_perf_as_in_the_report() {
    let profiled = profiled_with(&[("SWIFTLET_DEBUG", "perf"), ("SWIFTLET_LOG", "warn")], || {
        draw_scene(&Gpu::new(), 1);
    });
    let path = format!("/tmp/perf-{}.map", profiled.slices("pass")[0]["pid"]);
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let counts = profiled.counts();
    let [plain, costly] = [1, 2].map(|row| counts["pipelines"][row]["id"].as_str().unwrap());
    let name = ODD_NAME.to_str().unwrap().escape_debug();
    for ending in [
        format!(" of pipeline {plain} ({name})"),
        format!(" of pipeline {costly}"),
    ] {
        let line = map
            .lines()
            .find(|line| line.contains(" pixel ") && line.ends_with(&ending));
        let shader = line.expect(&map).split(' ').nth(3).unwrap();
        assert!(
            profiled
                .text("report.html")
                .contains(&format!("Fragment <code>{shader}</code>"))
        );
    }
}
