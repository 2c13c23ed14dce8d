//! A WebGL page in a real browser.

use swiftlet_tests::servers::{headless_chromium, through_loader};

/// Paints a point whose centre is off the canvas, then writes the renderer's name, two pixels and what the context
/// offers into the page.
const PAGE: &str = "<body><script>
    const gl = new OffscreenCanvas(8, 8).getContext('webgl2'), program = gl.createProgram();
    for (const [stage, source] of [
        [gl.VERTEX_SHADER, 'void main() { gl_Position = vec4(-1.5, -1.5, 0, 1); gl_PointSize = 12.0; }'],
        [gl.FRAGMENT_SHADER, 'void main() { gl_FragColor = vec4(gl_FragCoord.xy * 0.4, 0, 1); }'],
    ]) {
        const shader = gl.createShader(stage);
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.clearColor(0, 0, 1, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, 1);
    const pixels = new Uint8Array(8 * 8 * 4);
    gl.readPixels(0, 0, 8, 8, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    const renderer = gl.getParameter(gl.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL);
    document.body.textContent = [
        renderer,
        `inside ${pixels.slice(4, 8)} outside ${pixels.slice(-4)}`,
        `points ${gl.getParameter(gl.ALIASED_POINT_SIZE_RANGE)}`,
        `varyings ${gl.getParameter(gl.MAX_VARYING_VECTORS)}`,
        gl.getSupportedExtensions(),
    ].join('; ');
</script>";

#[test]
fn webgl_draws_through_angle() {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = headless_chromium(profile.path());
    let folder = through_loader(&mut chromium);
    let page = folder.path().join("page.html");
    std::fs::write(&page, PAGE).unwrap();
    chromium.args([
        "--disable-gpu-watchdog",
        "--enable-gpu",
        "--use-gl=angle",
        "--use-angle=vulkan",
        "--ignore-gpu-blocklist",
    ]);
    chromium.arg("--enable-angle-features=supportsClipCullDistanceInGSAndTS");
    let output = chromium.arg(page).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let pixels = "inside 153,51,0,255 outside 0,0,255,255";
    for expected in [
        "Swiftlet",
        pixels,
        "points 1,1023;",
        "varyings 31;",
        "WEBGL_clip_cull_distance",
    ] {
        assert!(text.contains(expected), "no {expected:?} in {output:?}");
    }
}
