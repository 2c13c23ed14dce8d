//! Loads and stores of matrices: other types in memory, bounds, and the sanitizer.

use half::f16;
use swiftlet_tests::*;

use super::{SQUARES, SUBGROUP_SIZES, by_rows, run, shader, small_numbers, square_product};

const SUBGROUP_BARRIER: &str =
    "controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);";

/// A matrix goes to shared memory of another type by columns, and comes back by rows, so it is transposed. Between the
/// two, the memory is copied to the results as what it was declared.
fn assert_shared_memory_holds_the_bytes(gpu: &Gpu) {
    let halves = by_rows(16, 16, |row, column| f16::from_f32((16 * row + column) as f32));
    let input: Vec<u8> = bytemuck::pod_collect_to_vec(&halves.iter().map(|half| half.to_bits()).collect::<Vec<_>>());
    let cases = [
        ("F16", 2, "uvec4", 16),
        ("F16", 2, "f16vec2", 4),
        ("F16", 2, "uint8_t", 1),
        ("U8", 1, "uint16_t", 2),
        ("U8", 1, "uint", 4),
    ];
    for ((component, bytes, ty, type_bytes), size) in cases.into_iter().zip(SUBGROUP_SIZES) {
        let (stride, count) = (16 * bytes / type_bytes, 256 * bytes / type_bytes);
        let declarations = format!(
            "#define M MATRIX({component}, 16, 16, USE_A)
            LOAD(load, M, {ty});
            STORE(store, M, {ty});
            shared {ty} tile[{count}];
            float16_t unused(uint8_t value) {{ return float16_t(value); }}"
        );
        let body = format!(
            "unused(uint8_t(0));
            store(tile[0], load(a[0], ROW_MAJOR, {stride}u), COLUMN_MAJOR, {stride}u);
            {SUBGROUP_BARRIER}
            for (uint i = gl_SubgroupInvocationID; i < {count}; i += gl_SubgroupSize) results[i] = tile[i];
            store(results[{count}], load(tile[0], ROW_MAJOR, {stride}u), ROW_MAJOR, {stride}u);"
        );
        let transposed = by_rows(16, 16, |row, column| &input[bytes * (16 * column + row)..][..bytes]).concat();
        let results = run(gpu, &shader(ty, &declarations, &body), size, [&input; 3], 512 * bytes);
        assert_eq!(results, transposed.repeat(2), "{component} in {ty}");
    }
}

#[test]
fn shared_memory_of_any_type_holds_the_bytes_of_a_matrix() {
    on_each_back_end(|| assert_shared_memory_holds_the_bytes(&Gpu::new()));
}

#[test]
fn a_factor_from_shared_memory_is_what_was_there_when_it_was_loaded() {
    let [a, b, c] = [1, 2, 3].map(|seed| small_numbers(seed, 256));
    let body = format!(
        "uint stride = 20u * gl_NumWorkGroups.x;
        store(tile[4], load(b[0], ROW_MAJOR, 16u), ROW_MAJOR, stride);
        {SUBGROUP_BARRIER}
        A left = loadA(a[0], ROW_MAJOR, 16u);
        B right = loadB(tile[4], ROW_MAJOR, stride);
        Sum sum = mulAdd(left, right, load(c[0], ROW_MAJOR, 16u), 0);
        tile[4 + gl_SubgroupInvocationID] = 100.0;
        store(results[0], mulAdd(left, right, sum, 0), ROW_MAJOR, 16u);"
    );
    let shader = shader("float", &format!("{SQUARES} shared float tile[324];"), &body);
    let expected = square_product(&a, &b, &square_product(&a, &b, &c));
    assert_eq!(run(&Gpu::new(), &shader, 16, [&a, &b, &c], 256), expected);
}

#[test]
fn elements_beyond_a_buffer_read_as_zero_and_are_not_written() {
    let numbers = Vec::from_iter((1..=256).map(|number| number as f32));
    let body = "store(results[0], load(a[0], ROW_MAJOR, 16u), COLUMN_MAJOR, 16u);
        store(results[256], load(b[0], ROW_MAJOR, 0x40000000u), ROW_MAJOR, 16u);
        store(c[0], fill(-1.0), COLUMN_MAJOR, 16u);";
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let results = gpu.zeroed(4 * 512);
        let [source, target] = [(); 2].map(|()| gpu.buffer(&numbers));
        let first_100 = |buffer: Buffer| buffer.range(vk::DescriptorType::STORAGE_BUFFER, 0, 4 * 100);
        let bindings = [
            results.storage(),
            first_100(source),
            source.storage(),
            first_100(target),
        ];
        gpu.run_compute(&shader("float", SQUARES, body), &bindings, [1; 3]);
        let below = |limit: usize, at: usize| if at < limit { numbers[at] } else { 0.0 };
        let cut_short = by_rows(16, 16, |column, row| below(100, 16 * row + column));
        let first_row = by_rows(16, 16, |row, column| below(16, 16 * row + column));
        assert_eq!(results.read::<f32>(), [cut_short, first_row].concat());
        assert_eq!(target.read::<f32>(), [&[-1.0; 100][..], &numbers[100..]].concat());
    });
}

#[test]
fn wild_offsets_into_shared_and_private_memory_harm_nothing() {
    let ones = [1.0f32; 256];
    let body = "uint wild = 0x12345678u * gl_NumWorkGroups.x;
        Sum kept = load(a[0], ROW_MAJOR, 16u);
        Sum some[2];
        some[wild] = load(tile[wild], ROW_MAJOR, 16u);
        some[1] = mulAdd(asA(some[-wild]), loadB(tile[0], COLUMN_MAJOR, wild), some[0], 0);
        store(tile[0], some[1], ROW_MAJOR, wild);
        store(tile[wild], some[0], COLUMN_MAJOR, 16u);
        store(results[0], kept, ROW_MAJOR, 16u);";
    let shader = shader("float", &format!("{SQUARES} shared float tile[4];"), body);
    assert_eq!(run(&Gpu::new(), &shader, 16, [&ones; 3], 256), ones);
}

#[test]
fn the_sanitizer_sees_each_element() {
    child(&[("SWIFTLET_CHECK", "1")], || {
        let gpu = Gpu::new();
        assert_shared_memory_holds_the_bytes(&gpu);
        assert_eq!(gpu.messages(), [""; 0]);
        let faults = [
            (
                "store(results[0], load(a[4], ROW_MAJOR, 16u), ROW_MAJOR, 16u);",
                "out-of-bounds",
            ),
            ("store(tile[4], fill(1.0), ROW_MAJOR, 16u);", "out-of-bounds"),
            (
                "store(tile[0], fill(1.0), COLUMN_MAJOR, 16u); results[0] = tile[1];",
                "race",
            ),
        ];
        for (body, fault) in faults {
            let shader = shader("float", &format!("{SQUARES} shared float tile[256];"), body);
            run(&gpu, &shader, 16, [&[0.0f32; 256]; 3], 256);
            let messages = gpu.messages();
            assert!(
                matches!(&messages[..], [it] if it.contains(fault)),
                "{body}: {messages:#?}"
            );
        }
    });
}

#[test]
fn a_matrix_that_the_device_does_not_list_is_refused_with_the_reason() {
    let gpu = Gpu::new();
    let cases = [
        ("MATRIX(F32, 12, 16, USE_SUM)", "multiples of 8, up to 256"),
        ("MATRIX(F32, 16, 264, USE_SUM)", "multiples of 8, up to 256"),
        ("SCOPED_MATRIX(2, F32, 16, 16, USE_SUM)", "scope"),
    ];
    for (ty, reason) in cases {
        let declarations = format!("#define M {ty}\n FILL(fill, M, float); STORE(store, M, float);");
        let shader = shader("float", &declarations, "store(results[0], fill(1.0), ROW_MAJOR, 16u);");
        let bindings = gpu.bindings(&[gpu.zeroed(4).storage()]);
        assert!(gpu.try_compute(&shader, bindings, vk::PipelineCache::null()).is_err());
        let messages = gpu.messages();
        assert!(matches!(&messages[..], [it] if it.contains(reason)), "{messages:?}");
    }
}
