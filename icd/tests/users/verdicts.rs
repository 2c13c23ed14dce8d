//! The verdict on a program's reports. Its shaders need `glslangValidator`, and some tests a shell.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, getpid, kill_process};
use serde_json::json;
use swiftlet_tests::*;

use crate::project::{Project, expect, program};

/// Writes word `index` of a buffer of four words, in line 4 of its shader.
fn write_word(index: u32) {
    let source = "#version 460
        layout(binding = 0) buffer B { uint words[]; };
        void main() {
            words[words[0]] = 7;
        }";
    let gpu = Gpu::new();
    let shader = glslang(
        vk::ShaderStageFlags::COMPUTE,
        source,
        &["-g", "--target-env", "vulkan1.3"],
    );
    let pipeline = gpu.compute(&shader, gpu.bindings(&[gpu.buffer(&[index, 0, 0, 0]).storage()]));
    gpu.name(pipeline, c"50%\n::warning::planted");
    gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1, 1, 1]));
    gpu.messages();
}

fn lose_the_device() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 8, 8)]);
    let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen()]), gpu.bindings(&[]));
    assert!(gpu.try_submit(|cmd| cmd.bind(pipeline).draw(3, 1)).is_err());
    gpu.messages();
}

fn project() -> Project {
    Project::new(|variant| match variant {
        "correct" => write_word(3),
        "faulty" => write_word(4),
        "lost" => lose_the_device(),
        "faulty, then killed" => {
            write_word(4);
            kill_process(getpid(), Signal::KILL).unwrap();
        }
        "two killed children" => (0..2).for_each(|_| drop(program("faulty, then killed").output().unwrap())),
        "orphan" => {
            let _gpu = Gpu::new();
            eprintln!("ready");
            // The pipe closes when the parent ends.
            std::io::read_to_string(std::io::stdin()).unwrap();
            write_word(4);
        }
        "parent of an orphan" => {
            let mut command = program("orphan");
            command.env("SWIFTLET_LOG", "off").stdin(Stdio::piped());
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            BufReader::new(child.stderr.as_mut().unwrap()).lines().next();
            std::mem::forget(child);
        }
        _ => panic!("no variant {variant}"),
    })
}

#[test]
fn a_planted_bug_fails_the_run_only_when_it_is_checked() {
    let project = project();
    project.expect("--check", "correct", 0, "0 reports from 1 process\nswiftlet: passed\n");
    assert!(!project.expect("", "faulty", 0, "").contains("swiftlet:"));
    let text = project.expect("--check", "faulty", 1, "swiftlet:   out-of-bounds access in pipeline");
    assert!(text.ends_with("swiftlet: FAILED: 1 report\n"), "{text}");
    // The variable alone leaves the exit status to the program.
    expect(
        project.command("", "faulty").env("SWIFTLET_CHECK", "1"),
        0,
        "out-of-bounds",
    );
}

#[test]
fn a_lost_device_fails_the_run_even_with_the_log_off() {
    let project = project();
    let mut command = project.command("--check --json verdict.json", "lost");
    expect(command.env("SWIFTLET_LOG", "off"), 1, "FAILED: 1 report");
    assert_eq!(project.json("verdict.json")["reports"][0]["kind"], "the device is lost");
}

#[test]
fn the_reports_of_killed_processes_reach_the_json_and_the_annotations() {
    let project = project();
    let options = "--check --github --json new/verdict.json";
    let text = project.expect(options, "two killed children", 1, "1 report from 2 processes");
    let verdict = project.json("new/verdict.json");
    let report = &verdict["reports"][0];
    assert_eq!(
        json!([
            verdict["version"],
            verdict["passed"],
            verdict["ending"],
            verdict["exit_code"]
        ]),
        json!([1, false, "exited", 0])
    );
    assert_eq!(
        json!([report["kind"], report["line"], report["count"], report["accepted_by"]]),
        json!(["out-of-bounds access", 4, 2, null])
    );
    assert_eq!(report["processes"].as_array().unwrap().len(), 2);
    let commands: Vec<_> = text.lines().filter(|line| line.starts_with("::")).collect();
    let start = format!(
        r#"::error title=Swiftlet%3A out-of-bounds access,file={},line=4::out-of-bounds access in pipeline "50%25\n::"#,
        report["file"].as_str().unwrap()
    );
    assert!(matches!(commands[..], [only] if only.starts_with(&start)), "{text}");
}

#[test]
fn a_process_that_outlives_the_program_is_judged_too() {
    project().expect("--check", "parent of an orphan", 1, "1 report from 1 process");
}

#[test]
fn an_accepted_report_passes_and_others_do_not() {
    let project = project();
    let list = "# Known.\n\nout-of-bounds*planted*:4:\ndata race\n";
    std::fs::write(project.path("accepted.txt"), list).unwrap();
    let text = project.expect("--check --accept accepted.txt", "faulty", 0, "1 process, 1 accepted");
    assert!(
        text.contains("no report matches the accepted pattern: data race\n"),
        "{text}"
    );
    project.expect("--check --accept accepted.txt", "lost", 1, "FAILED: 1 report");
}

#[test]
fn a_journal_that_settings_alone_have_filled_is_judged_later() {
    let project = project();
    let journal = project.path("journal");
    let mut faulty = program("faulty");
    expect(
        faulty.env("SWIFTLET_CHECK", "1").env("SWIFTLET_JOURNAL", &journal),
        0,
        "",
    );
    expect(&mut project.swiftlet("verdict journal"), 1, "FAILED: 1 report");
    std::fs::write(project.path("all.txt"), "*").unwrap();
    expect(
        project.swiftlet("verdict journal").env("SWIFTLET_ACCEPT", "all.txt"),
        0,
        "passed",
    );

    let whole = std::fs::read_to_string(&journal).unwrap();
    for (damaged, cause) in [
        (whole.trim_end(), "line 2 of the journal journal: it is cut off"),
        (&whole.replace(r#""version":1"#, r#""version":2"#), "its version is 2"),
    ] {
        std::fs::write(&journal, damaged).unwrap();
        expect(&mut project.swiftlet("verdict journal --accept all.txt"), 1, cause);
    }
    let mut lost = program("correct");
    expect(
        lost.env("SWIFTLET_JOURNAL", journal.join("no folder")),
        101,
        "SWIFTLET_JOURNAL",
    );
}

#[test]
fn a_program_whose_own_logger_takes_the_reports_does_not_pass() {
    struct Silent;
    impl log::Log for Silent {
        fn enabled(&self, _: &log::Metadata) -> bool {
            false
        }
        fn log(&self, _: &log::Record) {}
        fn flush(&self) {}
    }
    let project = Project::new(|variant| {
        if variant == "with a logger" {
            log::set_logger(&Silent).unwrap();
        }
        // SAFETY: the description outlives the call.
        unsafe { vk_swiftshader::entry().create_instance(&Default::default(), None) }.unwrap();
    });
    project.expect("--check", "without", 0, "0 reports from 1 process");
    project.expect("--check", "with a logger", 1, "unrecorded reports");
}

fn shell(project: &Project, options: &str, script: &str) -> Command {
    let mut command = project.swiftlet(&format!("run {options} -- sh -c"));
    command.arg(script);
    command
}

#[test]
fn the_programs_own_failure_is_the_commands() {
    let project = project();
    expect(
        &mut shell(&project, "--check", "exit 42"),
        42,
        "FAILED: the program ended with",
    );
    expect(&mut shell(&project, "--check", "true"), 0, "no process used the driver");
    expect(
        &mut project.swiftlet("run --check /no/such/program"),
        127,
        "/no/such/program",
    );
    for signal in [libc::SIGTERM, libc::SIGKILL, libc::SIGSEGV] {
        let script = format!("ulimit -c 0; kill -{signal} $$");
        let output = shell(&project, "--check", &script).output().unwrap();
        assert_eq!(output.status.signal(), Some(signal), "{output:?}");
    }
}

#[test]
fn a_signal_to_the_command_reaches_the_program() {
    let project = project();
    for options in ["--check", "--stop-after 1"] {
        let script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.1; done";
        let mut command = shell(&project, options, script);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(7), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("the program was interrupted"));
    }
}

#[test]
fn options_become_variables_with_absolute_paths() {
    let project = project();
    std::fs::write(project.path("phone.json"), "{}").unwrap();
    let script = "echo $SWIFTLET_STRICT $SWIFTLET_PROFILE $SWIFTLET_TRACE $SWIFTLET_REPORT $SWIFTLET_CLOCK.";
    let folder = project.path("").canonicalize().unwrap();
    let folder = folder.display();
    let options = "--strict --profile phone.json#old --trace t.json --report r.html --clock fixed";
    let values = format!("1 {folder}/phone.json#old {folder}/t.json {folder}/r.html fixed.");
    expect(&mut shell(&project, options, script), 0, &values);
    expect(
        &mut shell(&project, "--strict=9 --profile phone", script),
        0,
        "9 phone .",
    );
}

#[test]
fn a_run_replaces_the_profile_of_the_run_before() {
    let project = project();
    for _ in 0..2 {
        let text = project.expect("--report r.html --trace t.json", "correct", 0, "");
        assert!(!text.contains("swiftlet:"), "{text}");
        let counts = std::fs::read(project.path("r.counts.json")).unwrap();
        let counts: serde_json::Value = serde_json::from_slice(&counts).unwrap();
        assert_eq!(counts["total"]["dispatches"], 1);
    }
}
