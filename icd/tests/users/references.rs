//! Comparing frames with reference images, and updating those.

use serde_json::json;
use swiftlet_tests::assets::Picture;
use swiftlet_tests::*;

use crate::project::{Project, expect, program};

const READBACK: &str = "--from readback --reference refs";

/// Reads back images of 8 by 4 pixels. In the second, the green of pixel (5, 2) is higher by `change`.
fn read_back(frames: u8, change: u8) {
    let gpu = Gpu::new();
    for frame in 0..frames {
        let mut pixels = Vec::from_iter((0..32).map(|index| [8 * index, 100, frame, 255]));
        pixels[21][1] += if frame == 1 { change } else { 0 };
        let image = gpu.image(vk::Format::R8G8B8A8_UNORM, 8, 4).write(&pixels);
        assert_eq!(image.read::<[u8; 4]>(), pixels);
    }
}

/// A project whose references are those of the variant `three`.
pub fn recorded() -> Project {
    let project = Project::new(|variant| match variant {
        "three" => read_back(3, 0),
        "two" => read_back(2, 0),
        "four" => read_back(4, 0),
        "off by 1" => read_back(3, 1),
        "off by 9" => read_back(3, 9),
        "off by 9, then failing" => {
            read_back(3, 9);
            std::process::exit(3);
        }
        "narrow" => drop(
            Gpu::new()
                .image(vk::Format::R8G8B8A8_UNORM, 2, 4)
                .write(&[0u32; 8])
                .read::<u32>(),
        ),
        "several processes" => {
            for name in ["", "", "menu"] {
                assert!(
                    program("two")
                        .env("SWIFTLET_CAPTURE_NAME", name)
                        .status()
                        .unwrap()
                        .success()
                );
            }
        }
        "restarted for ever" => loop {
            program("four").output().unwrap();
        },
        _ => panic!("no variant {variant}"),
    });
    project.expect(&format!("{READBACK} --update"), "three", 0, "3 written, 0 deleted");
    assert!(!project.path("swiftlet-diff").exists());
    project
}

#[test]
fn a_change_of_one_step_in_one_pixel_fails_and_is_drawn() {
    let project = recorded();
    let references = project.files("refs");
    assert_eq!(project.names("refs"), [0, 1, 2].map(|n| format!("frame-00000{n}.png")));
    let options = format!("{READBACK} --json verdict.json --github");
    let summary = "frame-000001: 1 of 32 pixels differs; the largest difference is 1 at (5, 2)";
    let text = project.expect(&options, "off by 1", 1, summary);
    assert!(
        text.contains(&format!("file=refs/frame-000001.png::{summary}")),
        "{text}"
    );
    assert_eq!(
        project.json("verdict.json")["comparison"]["frames"][1],
        json!({
            "name": "frame-000001",
            "state": "different",
            "difference": {"pixels": 32, "changed": 1, "outliers": 1, "largest": 1.0, "at": [5, 2]},
        })
    );
    let load = |name: &str| Picture::load(&project.path(name)).unwrap();
    assert_eq!(
        load("swiftlet-diff/frame-000001.actual.png").at(5, 2),
        [168, 101, 1, 255]
    );
    let difference = load("swiftlet-diff/frame-000001.diff.png").pixels;
    let coloured = Vec::from_iter((0..32).filter(|&index| difference[index][0] != difference[index][1]));
    assert_eq!((coloured, difference[21]), (vec![21], [230, 0, 40, 255]));
    assert_eq!(project.files("refs"), references);

    // A run that passes takes the old differences away, and only those.
    std::fs::write(project.path("swiftlet-diff/notes.txt"), "").unwrap();
    project.expect(READBACK, "three", 0, "3 same\nswiftlet: passed");
    assert_eq!(project.names("swiftlet-diff"), ["notes.txt"]);
}

#[test]
fn a_tolerance_and_outliers_allow_exactly_what_they_say() {
    let project = recorded();
    for (limits, code) in [
        ("--tolerance 9", 0),
        ("--tolerance 8.9", 1),
        ("--outliers 1", 0),
        ("--outliers 0", 1),
        ("--outliers 3.125%", 0),
        ("--outliers 3.1%", 1),
    ] {
        let tally = ["1 close, 2 same", "1 different, 2 same"][code as usize];
        project.expect(&format!("{READBACK} {limits}"), "off by 9", code, tally);
    }
    let mut by_settings = project.command("", "off by 9");
    by_settings.env("SWIFTLET_CAPTURE_FROM", "readback");
    expect(by_settings.env("SWIFTLET_REFERENCE", "refs"), 1, "1 different");
    expect(by_settings.env("SWIFTLET_TOLERANCE", "9"), 0, "1 close");
}

#[test]
fn frames_that_are_new_missing_or_reshaped_fail() {
    let project = recorded();
    let references = project.files("refs");
    project.expect(READBACK, "four", 1, "frame-000003: it has no reference");
    project.expect(READBACK, "two", 1, "frame-000002: it has a reference, but");
    project.expect(
        READBACK,
        "narrow",
        1,
        "it is 2x4 R8G8B8A8_UNORM, and its reference is 8x4",
    );
    project.expect("--reference refs", "three", 1, "--from readback");
    project.expect(&format!("{READBACK} --frames 0,2"), "off by 9", 0, "2 same");
    assert_eq!(project.files("refs"), references);
}

#[test]
fn an_update_changes_only_what_a_sound_run_has_changed() {
    let project = recorded();
    for other in ["logo.png", "menu-000000.png"] {
        std::fs::copy(project.path("refs/frame-000000.png"), project.path("refs").join(other)).unwrap();
    }
    let before = project.files("refs");
    let update = format!("{READBACK} --update");
    project.expect(&update, "off by 9, then failing", 3, "refs is not updated");
    project.expect("--reference refs --update", "three", 1, "no frame was captured");
    project.expect(&format!("{update} --frames 0"), "two", 0, "0 written, 0 deleted");
    assert_eq!(project.files("refs"), before);

    project.expect(&update, "off by 9", 0, "1 written, 0 deleted, 1 kept");
    assert_eq!(
        Picture::load(&project.path("refs/frame-000001.png")).unwrap().at(5, 2)[1],
        109
    );
    project.expect(&update, "two", 0, "1 written, 1 deleted, 1 kept");
    assert_eq!(project.files("refs"), [&before[..2], &before[3..]].concat());
}

#[test]
fn a_bad_option_or_reference_is_named_and_no_reference_changes() {
    let project = recorded();
    let references = project.files("refs");
    for (options, code, cause) in [
        ("--tolerance=-1", 2, "--tolerance"),
        ("--outliers 101%", 2, "--outliers"),
        ("--frames 3-1", 2, "--frames"),
        ("--size 8", 2, "--size"),
        ("--name ../x", 2, "--name"),
        ("--stop-after 0", 2, "--stop-after"),
        ("--strict=often", 2, "--strict"),
        ("--clock slow", 2, "--clock"),
        ("--profile absent.json", 1, "absent.json"),
        ("--accept absent.txt", 1, "absent.txt"),
        ("--diff refs/../refs", 1, "holds the references"),
        ("--capture refs", 1, "holds the references"),
        ("--json refs/frame-000000.png", 1, "is a reference"),
        ("--trace refs/frame-000000.png", 1, "is a reference"),
    ] {
        project.expect(&format!("{READBACK} --update {options}"), "off by 9", code, cause);
    }
    let mut command = project.command(&format!("{READBACK} --update"), "off by 9");
    expect(command.env("SWIFTLET_OUTLIERS", "few"), 1, "SWIFTLET_OUTLIERS");
    project.expect("--from screen", "three", 2, "--from");
    project.expect("--update", "three", 1, "--update needs --reference");
    project.expect("--reference typo", "three", 1, "no folder of references typo");
    assert_eq!(project.files("refs"), references);

    std::fs::write(project.path("refs/frame-000002.png"), &references[2].1[..60]).unwrap();
    let damaged = project.files("refs");
    project.expect(&format!("{READBACK} --update"), "off by 9", 1, "frame-000002.png");
    assert_eq!(project.files("refs"), damaged);
}

#[test]
fn each_process_has_a_series_of_its_own() {
    let project = recorded();
    let options = "--from readback --frames last --reference all";
    project.expect(&format!("{options} --update"), "several processes", 0, "3 written");
    assert_eq!(
        project.names("all"),
        ["frame-last.png", "frame.2-last.png", "menu-last.png"]
    );
    assert_eq!(project.files("all")[0].1, project.files("refs")[1].1);
    project.expect(options, "several processes", 0, "3 same");
}

#[test]
fn stopping_ends_a_program_that_starts_its_renderer_again() {
    let project = recorded();
    let options = format!("{READBACK} --stop-after 2");
    let text = project.expect(&options, "restarted for ever", 0, "compared with refs: 2 same\n");
    assert!(text.contains("stopped after its frames"), "{text}");
}

#[test]
fn settings_alone_capture_and_stop_for_a_later_verdict() {
    let project = recorded();
    let mut command = program("off by 9, then failing");
    command.current_dir(project.path("")).envs([
        ("SWIFTLET_CAPTURE", "frames"),
        ("SWIFTLET_CAPTURE_FROM", "readback"),
        ("SWIFTLET_STOP_AFTER", "2"),
        ("SWIFTLET_JOURNAL", "journal"),
    ]);
    expect(&mut command, 0, "");
    let mut verdict = project.swiftlet("verdict journal --reference refs --stop-after 2");
    expect(&mut verdict, 1, "1 different, 1 same\n");
}

#[test]
#[cfg(target_os = "linux")]
fn the_presented_frames_of_an_endless_program_are_the_same_in_each_run() {
    let project = Project::new(|_| {});
    let server = servers::Xvfb::start(&[]);
    let cube = |options: &str| {
        let options = format!("run --reference refs --stop-after 3 --frames 1- {options}");
        let mut command = project.swiftlet(&format!("{options} -- vkcube --width 64 --height 64"));
        command.env("DISPLAY", &server.display).env("NODEVICE_SELECT", "1");
        command
    };
    expect(&mut cube("--update"), 0, "2 written");
    expect(&mut cube(""), 0, "2 same");
    let files = project.files("refs");
    assert_ne!(files[0].1, files[1].1);
}
