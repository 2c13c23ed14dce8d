//! Very large shaders run right, those beyond the limits are refused by name, and endless ones are stopped.

use swiftlet_tests::*;

const NUMBERS: &str = "layout(binding = 0) buffer B { uint n[]; };";

/// Runs `uint f(uint x)` on 0 to 15 in a compute shader and on 16 to 19 in a fragment shader,
/// from a thread with a 256 KiB stack.
fn assert_computes(function: &str, expected: impl Fn(u32) -> u32) {
    let main = |index| format!("{NUMBERS}\n{function}\nvoid main() {{ uint i = uint({index}); n[i] = f(n[i]); }}");
    let kernel = comp(&format!(
        "layout(local_size_x = 16) in; {}",
        main("gl_LocalInvocationIndex")
    ));
    let shaders = [fullscreen(), frag(&main("gl_FragCoord.x + 16"))];
    let run = || {
        let gpu = Gpu::new();
        let numbers = gpu.buffer(&Vec::from_iter(0..20u32));
        gpu.run_compute(&kernel, &[numbers.storage()], [1; 3]);
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 4, 1)]);
        gpu.run_draw(
            &pass,
            &Graphics::new(&pass, &shaders.each_ref()),
            &[numbers.storage()],
            3,
        );
        numbers.read::<u32>()
    };
    let results = std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(256 << 10)
            .spawn_scoped(scope, run)
            .unwrap()
            .join()
            .unwrap()
    });
    assert_eq!(results, (0..20).map(expected).collect::<Vec<_>>());
}

#[test]
fn twenty_thousand_statements() {
    let pairs: String = (0..10_000)
        .map(|i| format!("x = x * 3u + (y ^ {i}u);\ny += x >> 3;\n"))
        .collect();
    assert_computes(
        &format!("uint f(uint x) {{ uint y = 1; {pairs} return x + y; }}"),
        |x| {
            let (x, y) = (0..10_000).fold((x, 1u32), |(x, y), i| {
                let x = x.wrapping_mul(3).wrapping_add(y ^ i);
                (x, y.wrapping_add(x >> 3))
            });
            x.wrapping_add(y)
        },
    );
}

#[test]
fn more_live_values_than_the_callers_stack_holds() {
    let forward: String = (0..6000)
        .map(|i| format!("uint x{} = x{i} * x{i} + {i}u;\n", i + 1))
        .collect();
    let backward: String = (0..6000).rev().map(|i| format!("y = y * 3u ^ x{i};\n")).collect();
    assert_computes(
        &format!("uint f(uint x0) {{ {forward} uint y = x6000; {backward} return y; }}"),
        |x| {
            let mut values = vec![x];
            (0..6000).for_each(|i| values.push(values[i].wrapping_mul(values[i]).wrapping_add(i as u32)));
            values.into_iter().rev().reduce(|y, x| y.wrapping_mul(3) ^ x).unwrap()
        },
    );
}

/// Goes one branch deeper for as long as `12 * x` allows.
fn nested_branches(depth: u32) -> String {
    let opening: String = (0..depth)
        .map(|i| format!("if (x * 12u > {i}u) {{ y = y * 3u + {i}u;\n"))
        .collect();
    format!(
        "uint f(uint x) {{ uint y = 1; {opening} {} return y; }}",
        "y ^= y >> 5; }".repeat(depth as usize)
    )
}

#[test]
fn two_hundred_nested_branches() {
    assert_computes(&nested_branches(200), |x| {
        let depth = (x * 12).min(200);
        let innermost = (0..depth).fold(1u32, |y, i| y.wrapping_mul(3).wrapping_add(i));
        (0..depth).fold(innermost, |y, _| y ^ y >> 5)
    });
}

/// Shallow shaders are compiled on the caller's stack, and deeper ones are not.
#[test]
fn calls_with_early_returns_at_every_depth() {
    for depth in (8..28).chain([100]) {
        let returns: String = (0..4).map(|i| format!("if (x == {i}u) return x; x += 2u;")).collect();
        let level = |i| format!("uint f{}(uint x) {{ {returns} return f{i}(x - 9u) * 3u; }}\n", i + 1);
        let levels: String = (0..depth).map(level).collect();
        let function = format!("uint f0(uint x) {{ return x; }} {levels} uint f(uint x) {{ return f{depth}(x); }}");
        assert_computes(&function, |x| (x.saturating_sub(depth)) * 3u32.pow(x.min(depth)));
    }
}

#[test]
fn a_local_array_of_256_kibibytes() {
    let function = "uint f(uint x) {
        uint big[65536];
        for (uint i = 0; i < 65536; i++) big[(i + x) % 65536] = i * i;
        return big[x * 3000] + big[65535];
    }";
    assert_computes(function, |x| (x * 2999).pow(2).wrapping_add((65535 - x).pow(2)));
}

#[test]
fn a_shader_beyond_a_limit_is_refused_with_that_limit() {
    let plain = comp("void main() {}");
    let changed = |change: fn(&mut Vec<u32>)| {
        let mut shader = plain.clone();
        change(&mut shader.words);
        shader
    };
    let doubling: String = (0..30)
        .map(|i| format!("uint f{}(uint x) {{ return f{i}(f{i}(x)); }}", i + 1))
        .collect();
    // Each is within the limit, and together they have over 4 GiB.
    let arrays: String = (0..1100)
        .map(|i| format!("uint a{i}[1000000]; a{i}[n[0]] = 1; n[0] = a{i}[n[1]];"))
        .collect();
    let kernel = |source: &str| comp(&format!("{NUMBERS}{source}"));
    let cases = [
        (
            changed(|words| words.resize((1 << 24) + 1, 1 << 16)),
            "16777216 words in a module",
        ),
        (changed(|words| words[3] = (1 << 23) + 1), "8388608 for the id bound"),
        (
            kernel(&format!("{} void main() {{ n[0] = f(n[0]); }}", nested_branches(1030))),
            "1024 levels of nested",
        ),
        (
            kernel(&format!(
                "uint f0(uint x) {{ return x * x + 1; }} {doubling} void main() {{ n[0] = f30(n[0]); }}"
            )),
            "2097152 operations after inlining",
        ),
        (
            kernel("void main() { uint big[1100000]; big[n[0]] = 1; n[0] = big[n[1]]; }"),
            "4194304 bytes of private memory",
        ),
        (
            kernel(&format!("void main() {{ {arrays} }}")),
            "4194304 bytes of private memory",
        ),
        (
            kernel("shared uint big[270000]; void main() { n[0] = big[n[1]]; }"),
            "1048576 bytes of shared memory",
        ),
    ];
    let gpu = Gpu::new();
    let bindings = gpu.bindings(&[gpu.zeroed(8).storage()]);
    for (shader, limit) in cases {
        assert!(
            gpu.try_compute(&shader, bindings, vk::PipelineCache::null()).is_err(),
            "{limit}"
        );
        let messages = gpu.messages();
        assert!(
            matches!(&messages[..], [it] if it.contains(&format!("over the limit of {limit}"))),
            "{messages:?}"
        );
    }
}

#[test]
fn an_endless_loop_in_a_draw_loses_the_device_and_is_named() {
    child(&[("SWIFTLET_TIMEOUT", "0.3")], || {
        let spin = "layout(binding = 0) coherent buffer B { uint n; }; void main() { while (n == 0) {} }";
        let strip = "layout(triangles) in; layout(points, max_vertices = 1) out;";
        for shaders in [vec![vert(spin)], vec![fullscreen(), geom(&format!("{strip}{spin}"))], {
            vec![fullscreen(), frag(&spin.replace("{} }", "{} n = 1; }"))]
        }] {
            let gpu = Gpu::new();
            let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 200, 200)]);
            let state = Graphics::new(&pass, &shaders.iter().collect::<Vec<_>>());
            let pipeline = gpu.graphics(&state, gpu.bindings(&[gpu.zeroed(4).storage()]));
            gpu.name(pipeline, c"spinner");
            let outcome = gpu.try_submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
            assert_eq!(outcome, Err(vk::Result::ERROR_DEVICE_LOST));
            let messages = gpu.messages();
            assert!(
                messages[0].contains("SWIFTLET_TIMEOUT") && messages[0].contains("\"spinner\""),
                "{messages:?}"
            );
        }
    });
}

#[test]
fn a_huge_draw_without_any_loop_ends_at_the_timeout() {
    child(&[("SWIFTLET_TIMEOUT", "0.3")], || {
        let white = frag("layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
        for vertex in [fullscreen(), vert("void main() { gl_Position = vec4(0); }")] {
            let gpu = Gpu::new();
            let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 256, 256)]);
            let pipeline = gpu.graphics(&Graphics::new(&pass, &[&vertex, &white]), gpu.bindings(&[]));
            gpu.name(pipeline, c"flood");
            let outcome = gpu.try_submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3 << 20, u32::MAX)));
            assert_eq!(outcome, Err(vk::Result::ERROR_DEVICE_LOST));
            let messages = gpu.messages();
            assert!(
                messages[0].contains("SWIFTLET_TIMEOUT") && messages[0].contains("\"flood\""),
                "{messages:?}"
            );
        }
    });
}
