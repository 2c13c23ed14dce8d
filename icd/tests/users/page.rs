//! The page of a comparison, in a real browser.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use swiftlet_tests::servers::headless_chromium;

use crate::project::expect;
use crate::references::recorded;

/// The page runs no script, so this one looks into it from outside, and replaces itself with what it finds.
const INSPECTOR: &str = "<body><iframe src='alone.html' width=1200 height=900></iframe><script>
    onload = () => {
        const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
        const box = (element) => element.getBoundingClientRect();
        const pixel = (image, x, y) => {
            const canvas = new OffscreenCanvas(32, 32).getContext('2d');
            canvas.drawImage(image, 0, 0);
            return [...canvas.getImageData(x, y, 1, 1).data];
        };
        const [ring, view] = [box(all('.ring')[0]), box(all('.view')[2])];
        const columns = () => new Set(all('figure').map(box).filter((it) => it.width).map((it) => it.x)).size;
        const found = {
            texts: all('h1, #subject, h2, tr th, figure p code').map((element) => element.textContent),
            pixels: all('.view img').map((image) => pixel(image, 5, 2)),
            closeUps: all('.close-up img').map((image) => pixel(image, 10, 3)),
            ring: [
                Math.floor(8 * (ring.x + ring.width / 2 - view.x) / view.width),
                Math.floor(4 * (ring.y + ring.height / 2 - view.y) / view.height),
            ],
            injected: all('b').length,
            columns: [columns(), (all('input')[0].click(), columns())],
        };
        document.body.textContent = `FOUND ${btoa(JSON.stringify(found))} `;
    };
</script>";

#[test]
fn it_shows_the_changed_pixel_needs_no_other_file_and_keeps_names_as_text() {
    let project = recorded();
    std::fs::rename(project.path("refs"), project.path("<b>&lt;")).unwrap();
    project.expect(
        "--from readback --reference <b>&lt; --diff out",
        "off by 9",
        1,
        "out/comparison.html",
    );
    std::fs::rename(project.path("out/comparison.html"), project.path("alone.html")).unwrap();
    std::fs::write(project.path("inspector.html"), INSPECTOR).unwrap();

    let mut chromium = headless_chromium(&project.path("profile"));
    chromium.args(["--disable-gpu", "--allow-file-access-from-files"]);
    let text = expect(chromium.arg(project.path("inspector.html")), 0, "FOUND");
    let encoded = text
        .split_whitespace()
        .skip_while(|word| !word.ends_with("FOUND"))
        .nth(1)
        .unwrap();
    let found: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).expect(&text)).unwrap();

    let pixels = json!([[168, 100, 1, 255], [168, 109, 1, 255], [230, 0, 40, 255]]);
    let expected = json!({
        "texts": [
            "1 of 3 frames does not match",
            "Compared with <b>&lt;, with no tolerance: 1 different, 2 same.",
            "frame-000001",
            "168, 100, 1, 255",
            "168, 109, 1, 255",
            "The other frames",
            "frame-000000",
            "frame-000002",
        ],
        "pixels": pixels,
        "closeUps": pixels,
        "ring": [5, 2],
        "injected": 0,
        "columns": [3, 1],
    });
    assert_eq!(found, expected);
}
